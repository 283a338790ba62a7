// Turns a record into a handler's line: by a pattern, or as JSON. Immutable.
#pragma once

#include <string>
#include <variant>

#include "server/logging/json_log_format.hpp"
#include "server/logging/log_pattern.hpp"
#include "server/logging/log_settings.hpp"

namespace reeve {

class LogFormatter {
 public:
  /// Throws std::invalid_argument, which names what is wrong with the handler's pattern or date format.
  explicit LogFormatter(const LogHandlerSettings& handler)
      : format_(handler.json ? Format{JsonLogFormat{*handler.json}} : Format{LogPattern{handler.pattern}}) {}

  /// Always ends with a newline.
  std::string format(const LogRecord& record) const {
    return std::visit([&record](const auto& chosen) { return chosen.format(record); }, format_);
  }

 private:
  using Format = std::variant<LogPattern, JsonLogFormat>;

  Format format_;
};

}  // namespace reeve
