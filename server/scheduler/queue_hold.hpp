#pragma once

#include <string>
#include <string_view>

namespace reeve::scheduler {

/// What kept a task waiting in its executor's queue. It is only for traces.
struct QueueHold {
  void clear() {
    limit = {};
    constraint.clear();
  }

  std::string_view limit;  ///< a literal, such as "max-threads"; empty if the task waited only for a thread to wake
  std::string constraint;  ///< the limit's name, if it has one and the task's trace is recorded
};

}  // namespace reeve::scheduler
