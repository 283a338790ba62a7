#include "server/logging/log_record.hpp"

#include "server/support/call_context.hpp"
#include "server/support/thread_name.hpp"

namespace reeve {

LogContext LogContext::current() {
  const CallContext& call = CallContext::current();
  return {.thread = this_thread_name.empty() ? "main" : this_thread_name,
          .application = CallScope::current_application(),
          .work_manager = CallScope::current_work_manager(),
          .trace = call.trace.id,
          .span = call.trace.span,
          .fields = call.log_fields ? std::span<const LogField>{*call.log_fields} : std::span<const LogField>{}};
}

}  // namespace reeve
