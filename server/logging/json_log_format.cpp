#include "server/logging/json_log_format.hpp"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "server/support/utf8.hpp"

namespace reeve {
namespace {

/// Writes a line in which no key occurs twice.
class JsonLine {
 public:
  /// An empty text is left out, but its key is still taken.
  void add_if_any(std::string_view key, std::string_view text) { add(key, text.empty() ? "" : to_json_string(text)); }

  /// A key that is taken gets "context." in front, so nothing can pass for one of the line's own members.
  void add(std::string_view key, std::string_view json) {
    std::string free_key{key};
    while (std::ranges::find(keys_, free_key) != keys_.end()) free_key.insert(0, "context.");
    if (!json.empty())
      text_.append(text_.empty() ? "{" : ",").append(to_json_string(free_key)).append(":").append(json);
    keys_.push_back(std::move(free_key));
  }

  std::string finish() { return std::move(text_) + "}\n"; }

 private:
  std::string text_;
  std::vector<std::string> keys_;
};

}  // namespace

std::string JsonLogFormat::format(const LogRecord& record, std::span<const JsonMember> details) const {
  const LogContext& context = record.context;
  JsonLine line;
  line.add(settings_.timestamp_key, to_json_string(date_.format(record.time)));
  line.add(settings_.level_key, to_json_string(name_of(record.level)));
  line.add(settings_.logger_key, to_json_string(record.category));
  line.add(settings_.message_key, to_json_string(record.message));
  line.add_if_any(settings_.thread_key, context.thread);
  line.add_if_any("application", context.application);
  line.add_if_any("work_manager", context.work_manager);
  line.add_if_any("trace_id", context.trace ? to_hex(context.trace) : "");
  line.add_if_any("span_id", context.span != 0 ? to_hex(context.span) : "");
  for (const JsonMember& detail : details) line.add(detail.key, detail.json);
  for (const LogField& field : settings_.meta_data) line.add(field.name, to_json_string(field.value));
  for (const LogField& field : context.fields) line.add(field.name, to_json_string(field.value));
  return line.finish();
}

}  // namespace reeve
