#pragma once

#include <string>
#include <string_view>

#include "server/scheduler/limit.hpp"

namespace reeve::scheduler {

/// What kept a task waiting in its executor's queue. It is for traces and recordings.
struct QueueHold {
  void clear() {
    limit = Limit::none;
    constraint.clear();
  }
  std::string_view limit_name() const { return limit != Limit::none ? name_of(limit) : ""; }

  Limit limit = Limit::none;  ///< none if the task waited only for a thread to wake
  std::string constraint;     ///< the limit's name, if it has one and the task's trace is recorded
};

}  // namespace reeve::scheduler
