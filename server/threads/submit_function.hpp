// Runs a function on an executor, for callers that have no Task of their own to keep.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/support/log.hpp"
#include "server/threads/executor.hpp"

namespace reeve::threads {

/// Exactly one of `function` and `on_refusal` is called. `on_refusal` is called either before this returns false, or
/// later on any thread, and must not block. What `function` throws is logged, and so is a refusal if there is no
/// `on_refusal`. The executor is kept alive until the task has ended. `function` runs in `context`, and inherits
/// nothing else.
bool submit_function(const std::shared_ptr<Executor>& executor, Logger log, std::string description,
                     std::function<void()> function, std::function<void(Refusal)> on_refusal = {},
                     WhenFull when_full = WhenFull::leave_waiting, CallContext context = {});

}  // namespace reeve::threads
