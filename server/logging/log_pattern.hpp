// JBoss's pattern formatter. Immutable once built.
//
// No text can forge a line of the log: control characters are escaped, and a message's later lines are indented.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/logging/date_pattern.hpp"
#include "server/logging/log_record.hpp"

namespace reeve {

class LogPattern {
 public:
  /// Throws std::invalid_argument, which names the bad token.
  explicit LogPattern(std::string_view pattern);

  /// Always ends with a newline.
  std::string format(const LogRecord& record) const;

 private:
  struct Field {
    char conversion = 0;  ///< 0 for literal text
    std::string argument;
    std::optional<DatePattern> date;
    std::size_t segments = 0;  ///< of a category; 0 for all
    std::size_t min_width = 0;
    std::size_t max_width = std::string::npos;
    bool pad_right = false;
    bool keep_end = false;
  };

  static Field take_field(std::string_view& rest);
  static std::string text_of(const Field& field, const LogRecord& record);

  std::vector<Field> fields_;
};

/// What is wrong with a formatter's pattern, naming the bad token; nothing if it is valid.
std::optional<std::string> log_pattern_error(std::string_view pattern);

}  // namespace reeve
