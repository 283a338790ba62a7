#include "server/logging/logging.hpp"

#include <algorithm>
#include <exception>
#include <stdexcept>
#include <utility>

#include "server/logging/log_category.hpp"
#include "server/logging/log_routing.hpp"

namespace reeve {
namespace {

/// Handlers with the same key share one queue and one thread.
std::string output_key(const LogDestination& destination) {
  if (destination.is_file()) return std::filesystem::absolute(destination.path).lexically_normal();
  return destination.kind == LogDestination::Kind::standard_output ? "standard output" : "standard error";
}

void add_statement(accounts::Statement& sum, const accounts::Statement& part) {
  sum.total += part.total;
  sum.used += part.used;
  for (const accounts::AccountStatement& account : part.accounts) {
    const auto same = std::ranges::find(sum.accounts, account.owner, &accounts::AccountStatement::owner);
    if (same == sum.accounts.end()) {
      sum.accounts.push_back(account);
      continue;
    }
    same->used += account.used;
    same->floor += account.floor;
    same->refused += account.refused;
    same->available = std::min(same->available, account.available);  // one full queue is enough to lose a line
  }
}

}  // namespace

Logging::Logging() : table_(std::make_shared<const LogTable>()) {}

Logging::~Logging() { flush(); }

void Logging::check(const LogSettings& settings) {
  const LogRouting routing{settings};
  std::map<std::string, const LogHandlerSettings*> first_users;
  for (const LogHandlerSettings& handler : settings.handlers) {
    try {
      const LogFormatter formatter{handler};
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
  const LogRouting routing{settings};
  // This ends up holding the old outputs. Destroying one waits for its lines to be written, so no lock is held by then.
  std::vector<std::shared_ptr<LogOutput>> outputs;
  outputs.reserve(settings.handlers.size());
  {
    const Lock lock{mutex_};
    for (const LogHandlerSettings& handler : settings.handlers) outputs.push_back(output_for(handler.destination));
    for (const LogHandlerSettings& handler : settings.handlers) {
      output_for(handler.destination)->set_destination(handler.destination, LogFormatter{handler});
    }
    table_ = compile(routing);
    handler_outputs_.swap(outputs);
    for (const auto& category : categories_.living()) category->set_table(table_);
  }
  // An output that the new settings do not name is about to end, and must not create its file again.
  for (const auto& output : live_outputs()) {
    if (std::ranges::find(outputs, output) == outputs.end()) output->reopen();
  }
}

std::shared_ptr<const LogTable> Logging::compile(const LogRouting& routing) {
  const auto row_for = [&](std::string_view category) {
    mutex_.assume_held();
    LogTable::Row row;
    for (const LogRoute& route : routing.routes_of(category)) {
      row.targets.push_back(
          {route.level, LogFormatter{*route.handler}, route.queueing, output_for(route.handler->destination)});
      row.threshold = std::min(row.threshold, route.level);
    }
    row.threshold = std::max(row.threshold, routing.level_of(category));
    return row;
  };
  auto table = std::make_shared<LogTable>();
  table->root = row_for("");
  for (const LogCategorySettings& each : routing.settings().categories) {
    table->categories[each.category] = row_for(each.category);
  }
  return table;
}

void Logging::reopen() {
  for (const auto& output : live_outputs()) output->reopen();
}

Logger Logging::logger(std::string_view category, accounts::OwnerRef owner) {
  auto channel = std::make_shared<LogCategory>(std::string{category}, std::move(owner));
  const Lock lock{mutex_};
  channel->set_table(table_);
  categories_.add(channel);
  return Logger{std::move(channel)};
}

Logger Logging::file_logger(const std::filesystem::path& path, const std::optional<JsonLogSettings>& json) {
  const LogDestination destination =
      path == "/dev/stdout" ? LogDestination{} : LogDestination{.kind = LogDestination::Kind::file, .path = path};
  LogSink::check(destination);
  const LogFormatter message_only{{.pattern = "%s%n"}};
  const Lock lock{mutex_};
  const std::shared_ptr<LogOutput> output = output_for(destination);
  if (std::ranges::find(handler_outputs_, output) == handler_outputs_.end()) {
    output->set_destination(destination, json ? LogFormatter{{.json = json}} : message_only);
  } else if (destination.is_file()) {
    throw std::runtime_error(path.string() + " is already written by a log handler");
  }
  auto table = std::make_shared<LogTable>();
  table->root = {LogLevel::trace, {{LogLevel::trace, message_only, {}, output}}};
  auto channel = std::make_shared<LogCategory>("", nullptr);
  channel->set_table(std::move(table));
  return Logger{std::move(channel)};
}

bool Logging::flush(Duration timeout) {
  const TimePoint deadline = after(Clock::now(), timeout);
  return std::ranges::all_of(live_outputs(), [deadline](const auto& output) { return output->flush(deadline); });
}

accounts::Statement Logging::statement() {
  accounts::Statement sum{.resource = LogQueue::description()};
  for (const auto& output : live_outputs()) add_statement(sum, output->statement());
  return sum;
}

std::vector<std::shared_ptr<LogOutput>> Logging::live_outputs() {
  std::vector<std::shared_ptr<LogOutput>> outputs;
  const Lock lock{mutex_};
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
