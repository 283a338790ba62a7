// WorkManager: admits all the requests of one pass of an event loop under one lock.
#include <new>
#include <vector>

#include "server/io/event_loop.hpp"
#include "server/threads/self_tuning/pool_core.hpp"
#include "server/threads/self_tuning/work_manager.hpp"

namespace reeve::threads {
namespace {

/// A task that is queued behind this many others would not have started sooner if it had been read sooner.
constexpr std::size_t shortest_backlog = 4;

struct Submission {
  WorkManager* manager;
  Task* task;
};

/// What the calling thread has submitted in its event loop's current pass. All of it is for one pool.
thread_local std::vector<Submission> tasks_of_pass;

}  // namespace

bool WorkManager::submit_after_pass(Task& task) {
  io::EventLoop* loop = io::EventLoop::current();
  if (loop == nullptr || (!tasks_of_pass.empty() && &tasks_of_pass.front().manager->core_ != &core_)) return false;
  if (tasks_of_pass.empty()) loop->at_end_of_pass(admit_tasks_of_pass);
  tasks_of_pass.push_back({this, &task});
  return true;
}

void WorkManager::admit_tasks_of_pass() try {
  if (tasks_of_pass.empty()) return;
  SchedulerLock lock{tasks_of_pass.front().manager->core_};
  bool all_have_joined_backlogs = true;
  for (const auto& [manager, task] : tasks_of_pass) {
    manager->admit_or_refuse(lock, *task);
    const scheduler::ClassQueue* queue = task->entry.queue;
    if (queue == nullptr || queue->tasks.size() <= shortest_backlog) all_have_joined_backlogs = false;
  }
  io::EventLoop::current()->note_requests(!all_have_joined_backlogs, lock.scheduler().now());
  tasks_of_pass.clear();
} catch (...) {
  tasks_of_pass.clear();  // or no later pass would be admitted
  throw;
}

void WorkManager::admit_or_refuse(SchedulerLock& lock, Task& task) {
  std::optional<Refusal> refusal = Refusal::stuck_threads;
  try {
    if (!refuses_for_stuck_threads(lock, task)) refusal = lock.scheduler().admit(state_, task);
  } catch (const std::bad_alloc&) {
    refusal = Refusal::no_thread;
  }
  // Its client may have left during the pass, when there was not yet anything to withdraw.
  if (!refusal && lock.scheduler().withdraw(state_, task)) refusal = Refusal::abandoned;
  if (refusal) lock.refused().push_back({&task, *refusal});
}

}  // namespace reeve::threads
