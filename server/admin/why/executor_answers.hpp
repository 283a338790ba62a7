// The answers about a work manager or a named pool.
#pragma once

#include <optional>

#include "server/admin/reports/thread_use.hpp"
#include "server/admin/why/answer.hpp"
#include "server/deployment/dispatch/executors.hpp"

namespace reeve::admin {

/// The limit of its own that binds an executor now. If `component` is not null, the question is about its next task.
Answer executor_answer(const deployment::ExecutorInfo& info, const void* component = nullptr);

/// Stuck threads use up no limit by themselves, but the requests that they run are held all the same.
std::optional<Answer> stuck_threads_answer(const threads::Executor& executor, const ThreadUse& threads);

}  // namespace reeve::admin
