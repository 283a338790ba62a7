// Java's SimpleDateFormat, as JBoss uses it for %d{...} and for a periodic file's suffix. Local time. Immutable.
#pragma once

#include <chrono>
#include <cstddef>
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
  /// A format for strftime, followed by a field that strftime cannot write.
  struct Piece {
    std::string format;
    char letter = 0;  ///< 'S' for milliseconds, 'X' for an ISO 8601 offset, 0 for neither
    std::size_t repeats = 0;
  };

  std::vector<Piece> pieces_{1};
};

}  // namespace reeve
