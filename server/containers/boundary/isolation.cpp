#include "server/containers/boundary/isolation.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/containers/boundary/crash_text.hpp"
#include "server/threads/self_tuning/pool.hpp"

namespace reeve::containers {

void Isolation::start(std::vector<std::string> command, std::function<void()> on_end) {
  const accounts::Owner owner{context_.application, context_.version};
  on_end_ = std::move(on_end);
  callback_threads_ = context_.services.process_resources.callback_threads_for(owner);
  message_bytes_ = context_.services.process_resources.message_bytes_for(owner);
  auto process = std::make_unique<host::Process>(std::move(command), static_cast<host::ProcessOwner&>(*this));
  context_.process = process.get();
  stack_source_.emplace(std::bind_front(&host::Process::stack_of_call, process.get()));
  const Lock lock{mutex_};
  process_ = std::move(process);
}

void Isolation::finish() {
  stack_source_.reset();
  std::unique_ptr<host::Process> process;
  {
    const Lock lock{mutex_};
    process = std::move(process_);
  }
  process.reset();
  callback_threads_.reset();
  message_bytes_.reset();
}

void Isolation::on_end(const host::ProcessExit& ended) {
  {
    const Lock lock{mutex_};
    cause_ = summary_of(ended);
    crash_ = ended.crash;
  }
  context_.state.note_crash();
  // If the server has given up a start, whoever asked for that start reports it.
  const bool was_given_up = context_.state.is_starting() && !ended.reason.empty();
  const bool is_expected = !ended.crash && (context_.state.is_forced() || was_given_up);
  const LogLevel level = is_expected ? LogLevel::warn : LogLevel::error;
  // The stack is named from the libraries' copies, which may go as soon as a call has failed.
  context_.log.write(level, fmt::format("the process of version {} {}{}", context_.version, cause(), stack_of(ended)));
  on_end_();
}

void Isolation::on_output(host::OutputStream stream, std::string_view line) {
  context_.log.write(stream == host::OutputStream::standard_error ? LogLevel::warn : LogLevel::info, line);
}

void Isolation::on_cpu_used(std::chrono::nanoseconds cpu) {
  context_.services.pool.charge_cpu(context_.application, cpu);
}

std::optional<host::Crash> Isolation::crash() const {
  const Lock lock{mutex_};
  return crash_;
}

std::string Isolation::quote_output() const {
  const Lock lock{mutex_};
  const std::vector<std::string> lines = process_ ? process_->last_lines() : std::vector<std::string>{};
  return lines.empty() ? "" : fmt::format(". It printed:\n{}", fmt::join(lines, "\n"));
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
