#include "server/containers/messaging/crash_report.hpp"

#include <algorithm>
#include <array>

#include <reeve/operations.h>

namespace reeve::containers {

resources::CrashReport crash_report_of(const std::optional<host::Crash>& crash) {
  if (!crash) return {};
  // A message handler may be waiting for anything else, such as a bean's method or a work item. Operation 0 is also
  // that of a thread which the module started itself.
  constexpr std::array unrelated{REEVE_REGISTER,     REEVE_START,          REEVE_STOP,
                                 REEVE_SERVE,        REEVE_TIMER_EVENT,    REEVE_RUN_ADAPTER,
                                 REEVE_AUTHENTICATE, REEVE_SOCKET_MESSAGE, REEVE_SOCKET_CLOSED};
  const bool is_from_adapter = crash->operation == REEVE_CONSUME && crash->message_id.empty();
  const bool is_unrelated = std::ranges::find(unrelated, crash->operation) != unrelated.end();
  return {crash->application, crash->message_id, is_unrelated || is_from_adapter || crash->is_starting};
}

}  // namespace reeve::containers
