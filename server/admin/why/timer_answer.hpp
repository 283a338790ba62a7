// What `why` says of a named timer itself. Its work manager has an answer of its own.
#pragma once

#include <string>

#include "server/admin/why/answer.hpp"
#include "server/containers/work/timer_report.hpp"

namespace reeve::admin {

Answer timer_answer(const std::string& application, const containers::TimerReport& timer);

}  // namespace reeve::admin
