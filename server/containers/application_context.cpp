#include "server/containers/application_context.hpp"

#include <utility>

#include "server/threads/submit_function.hpp"

namespace reeve::containers {

void ApplicationContext::notify(std::string description, std::function<void()> function, CallContext context) const {
  threads::submit_function(notices, log, std::move(description), std::move(function), {},
                           threads::WhenFull::leave_waiting, std::move(context));
}

}  // namespace reeve::containers
