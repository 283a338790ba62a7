#include "server/logging/log_category.hpp"

#include <chrono>
#include <cstddef>

#include "server/support/log_patience.hpp"

namespace reeve {
namespace {

constexpr std::size_t longest_subcategory = 1024;
constexpr std::size_t longest_log_message = std::size_t{1} << 20U;

}  // namespace

const LogTable::Row& LogTable::row_for(std::string_view category) const {
  for (;;) {
    if (const auto found = categories.find(category); found != categories.end()) return found->second;
    const std::size_t dot = category.rfind('.');
    if (dot == std::string_view::npos) return root;
    category = category.substr(0, dot);
  }
}

void LogCategory::set_table(std::shared_ptr<const LogTable> table) {
  const Lock lock{mutex_};
  threshold = table->row_for(name_).threshold;
  table_.swap(table);
}

std::shared_ptr<const LogTable> LogCategory::table() {
  const Lock lock{mutex_};
  return table_;
}

void LogCategory::write_under(std::string_view subcategory, LogLevel level, std::string_view message) noexcept {
  write_as(fmt::format("{}.{}", name_, subcategory.substr(0, longest_subcategory)), level, message);
}

void LogCategory::write_as(std::string_view category, LogLevel level, std::string_view message) {
  const std::shared_ptr<const LogTable> current = table();
  const LogTable::Row& row = current->row_for(category);
  if (level < row.threshold) return;

  std::string shortened;
  if (message.size() > longest_log_message) {
    shortened = fmt::format("{} [and {} more bytes]", message.substr(0, longest_log_message),
                            message.size() - longest_log_message);
    message = shortened;
  }
  LogContext context = LogContext::current();
  // A bean may run on the thread of a caller from another application, so the category decides.
  if (name_.starts_with(application_category_prefix)) {
    context.application = std::string_view{name_}.substr(application_category_prefix.size());
  }
  const LogRecord record{std::chrono::system_clock::now(), level, category, message, context};
  for (const LogTable::Target& target : row.targets) {
    if (level < target.level) continue;
    target.output->push(owner_, {record.time, target.formatter.format(record), target.queueing});
    // The process may be about to end.
    if (level == LogLevel::fatal && may_wait_for_log) target.output->flush(Clock::now() + std::chrono::seconds(1));
  }
}

}  // namespace reeve
