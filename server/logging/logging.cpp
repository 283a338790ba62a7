#include "server/logging/logging.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

#include "server/logging/log_output.hpp"
#include "server/logging/log_routing.hpp"
#include "server/support/call_context.hpp"
#include "server/support/log_patience.hpp"
#include "server/support/thread_name.hpp"

namespace reeve {
namespace {

/// Handlers with the same key share one queue and one thread.
std::string output_key(const LogDestination& destination) {
  if (destination.is_file()) return std::filesystem::absolute(destination.path).lexically_normal();
  return destination.kind == LogDestination::Kind::standard_output ? "standard output" : "standard error";
}

}  // namespace

class Logging::Channel final : public LogChannel {
 public:
  struct Target {
    LogLevel level;
    LogPattern pattern;
    LogQueueing queueing;
    std::shared_ptr<LogOutput> output;
  };

  explicit Channel(std::string_view category) : category_(category) {}

  void set_targets(LogLevel level, std::vector<Target> targets) {
    LogLevel lowest_accepted = LogLevel::off;
    for (const Target& target : targets) lowest_accepted = std::min(lowest_accepted, target.level);
    auto replacement = std::make_shared<const std::vector<Target>>(std::move(targets));
    const Lock lock{mutex_};
    targets_.swap(replacement);
    threshold.store(std::max(level, lowest_accepted));
  }

  void write(LogLevel level, std::string_view message) noexcept override {
    const LogContext context{this_thread_name.empty() ? "main" : this_thread_name, CallScope::current_application(),
                             CallScope::current_work_manager()};
    const LogRecord record{std::chrono::system_clock::now(), level, category_, message, context};
    const auto targets = current_targets();
    for (const Target& target : *targets) {
      if (level < target.level) continue;
      target.output->push(record.time, target.pattern.format(record), target.queueing);
      // The process may be about to end.
      if (level == LogLevel::fatal && may_wait_for_log) target.output->flush(Clock::now() + std::chrono::seconds(1));
    }
  }

 private:
  std::shared_ptr<const std::vector<Target>> current_targets() {
    const Lock lock{mutex_};
    return targets_;
  }

  const std::string category_;
  Mutex mutex_;
  std::shared_ptr<const std::vector<Target>> targets_ GUARDED_BY(mutex_);
};

Logging::Logging() : routing_(std::make_shared<const LogRouting>(LogSettings{})) {}

Logging::~Logging() { flush(); }

void Logging::check(const LogSettings& settings) {
  const LogRouting routing{settings};
  std::map<std::string, const LogHandlerSettings*> first_users;
  for (const LogHandlerSettings& handler : settings.handlers) {
    try {
      const LogPattern pattern{handler.pattern};
      LogSink::check(handler.destination);
      const LogHandlerSettings& first = *first_users.emplace(output_key(handler.destination), &handler).first->second;
      if (handler.destination.is_file() && first.destination != handler.destination) {
        throw std::runtime_error(fmt::format("handler '{}' writes the same file with other settings", first.name));
      }
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("log handler '{}': {}", handler.name, error.what()));
    }
  }
}

void Logging::configure(const LogSettings& settings) {
  check(settings);
  auto routing = std::make_shared<const LogRouting>(settings);
  std::vector<std::shared_ptr<LogOutput>> outputs;  // ends as the old ones, which drain after the lock has gone
  const Lock lock{mutex_};
  outputs.reserve(settings.handlers.size());
  for (const LogHandlerSettings& handler : settings.handlers) outputs.push_back(output_for(handler.destination));

  for (const LogHandlerSettings& handler : settings.handlers) {
    output_for(handler.destination)->set_destination(handler.destination, LogPattern{handler.pattern});
  }
  routing_ = std::move(routing);
  handler_outputs_.swap(outputs);
  for (const auto& [category, weak] : channels_) {
    if (const auto channel = weak.lock()) connect(*channel, category);
  }
  const auto is_a_handlers = [&](const auto& output) {
    mutex_.assume_held();
    return std::ranges::count(outputs, output) + std::ranges::count(handler_outputs_, output) > 0;
  };
  for (const auto& output : live_outputs()) {
    if (!is_a_handlers(output)) output->reopen();
  }
}

void Logging::connect(Channel& channel, std::string_view category) {
  std::vector<Channel::Target> targets;
  for (const LogRoute& route : routing_->routes_of(category)) {
    targets.push_back(
        {route.level, LogPattern{route.handler->pattern}, route.queueing, output_for(route.handler->destination)});
  }
  channel.set_targets(routing_->level_of(category), std::move(targets));
}

Logger Logging::logger(std::string_view category) {
  const Lock lock{mutex_};
  if (const auto known = channels_.find(category); known != channels_.end()) {
    if (auto channel = known->second.lock()) return Logger{std::move(channel)};
  }
  std::erase_if(channels_, [](const auto& entry) { return entry.second.expired(); });
  auto channel = std::make_shared<Channel>(category);
  connect(*channel, category);
  channels_[std::string(category)] = channel;
  return Logger{std::move(channel)};
}

Logger Logging::file_logger(const std::filesystem::path& path) {
  const LogDestination destination{.kind = LogDestination::Kind::file, .path = path};
  LogSink::check(destination);
  const LogPattern bare{"%s%n"};
  const Lock lock{mutex_};
  const std::shared_ptr<LogOutput> output = output_for(destination);
  if (std::ranges::find(handler_outputs_, output) != handler_outputs_.end()) {
    throw std::runtime_error(path.string() + " is already written by a log handler");
  }
  output->set_destination(destination, bare);
  auto channel = std::make_shared<Channel>("");
  channel->set_targets(LogLevel::trace, {{LogLevel::trace, bare, {}, output}});
  return Logger{std::move(channel)};
}

bool Logging::flush(Duration timeout) {
  const TimePoint deadline = after(Clock::now(), timeout);
  std::vector<std::shared_ptr<LogOutput>> outputs;
  {
    const Lock lock{mutex_};
    outputs = live_outputs();
  }
  return std::ranges::all_of(outputs, [deadline](const auto& output) { return output->flush(deadline); });
}

std::vector<std::shared_ptr<LogOutput>> Logging::live_outputs() {
  std::vector<std::shared_ptr<LogOutput>> outputs;
  for (const auto& [key, weak] : outputs_) {
    if (auto output = weak.lock()) outputs.push_back(std::move(output));
  }
  return outputs;
}

std::shared_ptr<LogOutput> Logging::output_for(const LogDestination& destination) {
  std::weak_ptr<LogOutput>& known = outputs_[output_key(destination)];
  std::shared_ptr<LogOutput> output = known.lock();
  if (!output) known = output = std::make_shared<LogOutput>();
  return output;
}

}  // namespace reeve
