// The reply of `reeve threads`.
#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include <boost/json/array.hpp>

#include "server/threads/workers.hpp"

namespace reeve::admin {

struct ThreadQuery {
  bool only_stuck = false;
  bool all_stacks = false;  ///< read every busy thread's stack, and not only those of stuck ones
  /// If set, only these threads' stacks are read. Reading one sends its thread a signal.
  std::optional<std::vector<pid_t>> stacks_of;
};

/// Blocks for up to a second for each stack.
boost::json::array threads_report(const threads::Workers& workers, const ThreadQuery& query);

}  // namespace reeve::admin
