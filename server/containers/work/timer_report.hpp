// One timer, as `reeve timers` and `reeve why` see it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "server/support/wall_clock.hpp"

namespace reeve::containers {

struct TimerReport {
  enum class State : std::uint8_t {
    waiting,
    running,
    running_elsewhere,  ///< on another member, or in an older version
    suspended,
    trouble,  ///< its record cannot be read or written
  };

  std::string name;  ///< empty if it has none
  std::string schedule;
  std::string work_manager;
  bool one_member = false;
  State state = State::waiting;
  std::optional<WallTime> last_run;  ///< when it began
  std::string last_server;
  std::optional<WallTime> next_run;
  std::optional<WallTime> failed;
  std::string failure;
  std::string trouble;
};

}  // namespace reeve::containers
