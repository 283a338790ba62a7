// The span for a task's time in its executor's queue.
#pragma once

#include <string_view>

#include "server/threads/task.hpp"
#include "server/tracing/span.hpp"

namespace reeve::threads {

/// Call it once the task has left the queue. A worker does so for a task that starts, and the submitter for one that is
/// refused or withdrawn after waiting.
inline void record_queue_span(const Task& task, std::string_view application, std::string_view executor) {
  tracing::record_queue_wait(task.context().trace, {application, executor, task.queue_wait, task.held_by.limit_name(),
                                                    task.held_by.constraint});
}

}  // namespace reeve::threads
