// The key by which a work manager with share-by tells a request's tenant from the others.
#pragma once

namespace reeve::threads {
class Executor;
}

namespace reeve::containers {

class WebRequest;

/// Gives the request's task the key that `executor` shares by, and lets the task give way to other keys while it is
/// queued. Call it before the task is offered to the executor. Without share-by it does nothing.
void set_share_key(WebRequest& request, const threads::Executor& executor);

}  // namespace reeve::containers
