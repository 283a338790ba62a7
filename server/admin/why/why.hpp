// `reeve why`: finds what a URL or a name stands for, and says what holds it back.
#pragma once

#include <string>

#include "server/admin/why/answer.hpp"
#include "server/admin/why/situation.hpp"

namespace reeve::admin {

/// `target` is a URL or its path, or the name of an application, work manager, constraint, named pool, queue, data
/// source, bean, timer or shared resource. Throws if it is none of these. Never waits behind work or for application
/// code.
Answers why(const Situation& situation, const std::string& target);

}  // namespace reeve::admin
