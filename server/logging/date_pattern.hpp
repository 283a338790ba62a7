// Java's SimpleDateFormat, as JBoss uses it for %d{...} and for a periodic file's suffix. Local time. Immutable.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace reeve {

class DatePattern {
 public:
  /// Throws std::invalid_argument, which names the bad letter.
  explicit DatePattern(std::string_view pattern);

  std::string format(std::chrono::system_clock::time_point time) const;

 private:
  /// Formats for strftime, which has none for the milliseconds that go between them.
  std::vector<std::string> pieces_{1};
};

}  // namespace reeve
