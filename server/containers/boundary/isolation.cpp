#include "server/containers/boundary/isolation.hpp"

#include "modules/host/host.hpp"
#include "server/containers/boundary/crash_text.hpp"

namespace reeve::containers {

Isolation::Isolation(ApplicationContext& context) : context_(context) {}

Isolation::~Isolation() = default;

void Isolation::start(const descriptors::Isolation& settings, std::function<void()> on_end) {
  const auto note_end = [this, on_end = std::move(on_end)](const host::ProcessExit& ended) {
    {
      const Lock lock{mutex_};
      cause_ = summary_of(ended);
    }
    context_.state.note_crash();
    // The stack is named from the libraries' copies, which may go as soon as a call has failed.
    const LogLevel level = context_.state.is_forced() && !ended.crash ? LogLevel::warn : LogLevel::error;
    context_.log.write(level,
                       fmt::format("the process of version {} {}{}", context_.version, cause(), stack_of(ended)));
    on_end();
  };
  const std::string& program = context_.services.staging.trial_command.front();
  auto process = std::make_unique<host::Process>(std::vector{program, std::string{host::verb}, context_.application,
                                                             std::to_string(settings.memory_limit.value_or(0))},
                                                 note_end);
  context_.process = process.get();
  const Lock lock{mutex_};
  process_ = std::move(process);
}

void Isolation::finish() {
  std::unique_ptr<host::Process> ended_after_the_lock;
  const Lock lock{mutex_};
  ended_after_the_lock = std::move(process_);
}

bool Isolation::kill(std::string_view reason) {
  const Lock lock{mutex_};
  if (process_) process_->kill(reason);
  return process_ != nullptr;
}

std::optional<pid_t> Isolation::process_id() const {
  const Lock lock{mutex_};
  return process_ && cause_.empty() ? std::optional{process_->id()} : std::nullopt;
}

std::string Isolation::cause() const {
  const Lock lock{mutex_};
  return cause_;
}

}  // namespace reeve::containers
