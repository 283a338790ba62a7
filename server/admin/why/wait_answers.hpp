// The answer about running tasks that wait for something which is not an executor. A pure function.
#pragma once

#include <cstddef>
#include <string>

#include "server/admin/why/answer.hpp"
#include "server/threads/thread_snapshot.hpp"

namespace reeve::admin {

/// Such as "an instance of bean Service".
std::string describe_wait(const threads::WaitSnapshot& wait);

/// `count` running tasks of `application` are in this wait.
Answer wait_answer(const threads::WaitSnapshot& wait, const std::string& application, std::size_t count);

}  // namespace reeve::admin
