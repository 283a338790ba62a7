// JBoss's json-formatter: one JSON object on each line, whatever bytes the record holds. Immutable.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "server/logging/date_pattern.hpp"
#include "server/logging/log_record.hpp"
#include "server/logging/log_settings.hpp"

namespace reeve {

struct JsonMember {
  std::string key;
  std::string json;  ///< the value, already written as JSON; empty to leave the member out
};

class JsonLogFormat {
 public:
  /// Throws std::invalid_argument for a bad date format.
  explicit JsonLogFormat(JsonLogSettings settings) : settings_(std::move(settings)), date_(settings_.date_format) {}

  /// Ends with a newline. `details` are further members, such as those of the access log.
  std::string format(const LogRecord& record, std::span<const JsonMember> details = {}) const;

 private:
  JsonLogSettings settings_;
  DatePattern date_;
};

}  // namespace reeve
