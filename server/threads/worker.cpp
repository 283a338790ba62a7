#include "server/threads/worker.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>

#include "server/support/call_context.hpp"
#include "server/support/thread_name.hpp"
#include "server/threads/queue_span.hpp"
#include "server/threads/reported_wait.hpp"
#include "server/threads/workers.hpp"

namespace reeve::threads {
namespace {

thread_local Worker* this_worker = nullptr;

/// False on the deadline. FUTEX_WAIT_BITSET takes an absolute time on the monotonic clock, which is Clock.
bool futex_wait_until(std::atomic<std::uint32_t>& word, std::uint32_t expected, TimePoint deadline) {
  const timespec time = to_timespec(deadline.time_since_epoch());
  return ::syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == never ? nullptr : &time, nullptr,
                   FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != ETIMEDOUT;
}

}  // namespace

Worker* Worker::current() { return this_worker; }

scheduler::Run* Worker::current_run() {
  const Task* task = this_worker != nullptr ? this_worker->task() : nullptr;
  return task != nullptr ? task->innermost_run : nullptr;
}

void Worker::adopt_calling_thread() {
  this_worker = this;
  const Lock lock{mutex_};
  name_ = this_thread_name;
  thread_id_.store(::gettid(), std::memory_order_relaxed);
}

void Worker::run(Executor& executor, Task& task, TimePoint now) {
  Frame frame{executor, task, now, ++runs_, task.context().trace.id, innermost()};
  innermost_.store(&frame, std::memory_order_release);
  registry_.note_task_started();
  record_queue_span(task, executor.application(), executor.name());

  {
    const CallScope scope{task.context(), executor.application(), executor.name()};
    task.run();
  }

  bool was_stuck = false;
  {
    const Lock lock{mutex_};
    innermost_.store(frame.outer, std::memory_order_release);
    was_stuck = frame.stuck;
  }
  if (was_stuck) registry_.tell_observer();
}

Executor* Worker::executor() const { return innermost() != nullptr ? &innermost()->executor : nullptr; }

void Worker::pin(const std::shared_ptr<const void>& library) {
  if (std::ranges::find(pins_, library) != pins_.end()) return;
  const Lock lock{mutex_};
  pins_.push_back(library);
}

bool Worker::holds(const void* library) const {
  const Lock lock{mutex_};
  return std::ranges::any_of(pins_, [library](const auto& pin) { return pin.get() == library; });
}

void Worker::report_wait(const ReportedWait* wait) {
  const Lock lock{mutex_};
  if (Frame* frame = innermost()) frame->wait = wait;
}

void Worker::retire() {
  must_retire_.store(true, std::memory_order_release);
  unpark();
}

bool Worker::park(TimePoint deadline) {
  std::uint32_t expected = awake;
  if (parking_.compare_exchange_strong(expected, asleep)) {
    while (futex_wait_until(parking_, asleep, deadline) && parking_.load() == asleep) {
    }
  }
  return parking_.exchange(awake) == unparked;
}

void Worker::unpark() {
  if (parking_.exchange(unparked) == asleep) ::syscall(SYS_futex, &parking_, FUTEX_WAKE_PRIVATE, 1);
}

bool Worker::mark_stuck(std::uint64_t serial) {
  const Lock lock{mutex_};
  for (Frame* frame = innermost(); frame != nullptr; frame = frame->outer) {
    if (frame->serial != serial) continue;
    frame->stuck = true;
    return true;
  }
  return false;
}

ThreadSnapshot Worker::snapshot(TimePoint now, Duration hogging_time) const {
  const Lock lock{mutex_};
  ThreadSnapshot thread{.name = name_, .thread_id = thread_id(), .pool = pool_};
  for (const Frame* frame = innermost(); frame != nullptr; frame = frame->outer) {
    TaskSnapshot task{.executor = &frame->executor,
                      .owner = frame->executor.owner(),
                      .application = frame->executor.application(),
                      .work_manager = frame->executor.name(),
                      .request = frame->task.describe(),
                      .age = std::max(now - frame->started, Duration::zero()),
                      .serial = frame->serial,
                      .trace = frame->trace,
                      .ignores_stuck_threads = frame->executor.ignores_stuck_threads()};
    if (frame->wait != nullptr) task.wait = frame->wait->snapshot();
    const bool hogging = task.age >= hogging_time && !task.ignores_stuck_threads;
    thread.state = std::max(thread.state, hogging ? ThreadState::hogging : ThreadState::busy);
    if (frame->stuck) thread.state = ThreadState::stuck;

    if (frame->outer == nullptr) {
      thread.task = std::move(task);
    } else {
      thread.nested.insert(thread.nested.begin(), std::move(task));
    }
  }
  return thread;
}

}  // namespace reeve::threads
