// The life of a named pool's threads.
#include <algorithm>
#include <system_error>
#include <utility>

#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {

bool PoolEngine::is_own_thread() const {
  const Worker* current = Worker::current();
  return current != nullptr &&
         std::ranges::any_of(all_threads_, [current](const PoolThread& each) { return each.worker.get() == current; });
}

bool PoolEngine::start_thread(const std::optional<PoolEntry>& first) {
  const auto thread = all_threads_.insert(all_threads_.end(), {.generation = generation_});
  auto life = [pool = shared_from_this(), thread](Worker& worker) {
    {
      const Lock lock{pool->mutex_};
      thread->worker = worker.shared_from_this();
    }
    pool->serve(*thread);
    const Lock lock{pool->mutex_};
    pool->all_threads_.erase(thread);
  };
  try {
    workers_.spawn(*factory_, std::move(life), name_);
  } catch (const std::system_error& error) {
    all_threads_.erase(thread);
    if (!std::exchange(cannot_start_threads_, true)) {
      log_.error("thread pool '{}' stays at {} threads: {}", name_, threads_, error.what());
    }
    return false;
  }
  cannot_start_threads_ = false;
  ++threads_;
  totals_.largest_thread_count = std::max(totals_.largest_thread_count, threads_ + orphans_);
  if (first) {
    thread->entry = first;
    assign(*thread, Clock::now());
  }
  return true;
}

/// Once a thread has begun, only it writes its `entry`, and it may read that without the mutex.
void PoolEngine::serve(PoolThread& self) {
  std::optional<PoolEntry> next = self.entry;
  while (true) {
    if (!next) next = wait_for_task(self);
    if (!next) return;
    const PoolEntry current = *std::exchange(next, std::nullopt);
    if (current.abandoned) {
      current.task->refuse(Refusal::abandoned);
      continue;
    }

    self.worker->run(*current.executor, *current.task, current.since);
    const TimePoint now = Clock::now();
    {
      // Finishing one task and taking the next share a lock. The next does not wait long, since complete() never
      // blocks.
      Wakeup wakeup;
      const Lock lock{mutex_};
      record_end(current, now);
      unassign(self);
      admit_blocked();
      if (!is_outdated(self) && !policy_.has_surplus(load())) next = take(self, now);
      wakeup.worker = dispatch();
    }
    current.task->complete();
    if (next) next->since = Clock::now();  // the time that complete() took is not the next task's
  }
}

/// Returns nothing if the thread has left the pool.
std::optional<PoolEntry> PoolEngine::wait_for_task(PoolThread& self) {
  const TimePoint idle_since = Clock::now();
  for (TimePoint now = idle_since;; now = Clock::now()) {
    TimePoint deadline;
    {
      Wakeup wakeup;
      const Lock lock{mutex_};
      idle_.include(self, false);
      const bool left = try_to_leave(self, idle_since, now);
      const std::optional<PoolEntry> entry = left ? std::nullopt : take(self, now);
      if (left || entry) {
        wakeup.worker = dispatch();
        return entry;
      }
      idle_.push_back(self);
      deadline = idle_deadline(idle_since);
    }
    self.worker->park(deadline);
  }
}

bool PoolEngine::try_to_leave(const PoolThread& self, TimePoint idle_since, TimePoint now) {
  const bool timed_out = load().startable() == 0 && now >= idle_deadline(idle_since);
  const bool surplus = policy_.has_surplus(load());
  if (!timed_out && !surplus && !is_outdated(self)) return false;

  --threads_;
  // If the thread is needed and no successor can be started, it stays for one more task, so that no task is stranded.
  if (surplus || load().startable() <= load().free() || start_thread(std::nullopt)) return true;
  ++threads_;
  return false;
}

bool PoolEngine::is_outdated(const PoolThread& self) const {
  return self.worker->must_retire() || self.generation != generation_;
}

TimePoint PoolEngine::idle_deadline(TimePoint idle_since) const {
  return winding_down_ ? idle_since : after(idle_since, policy_.idle_allowance(threads_));
}

std::optional<PoolEntry> PoolEngine::take(PoolThread& self, TimePoint now) {
  self.entry = queue_.pop();
  if (self.entry) assign(self, now);
  return self.entry;
}

/// Claims the thread's entry, and counts the thread as busy unless the task turns out to be abandoned.
void PoolEngine::assign(PoolThread& thread, TimePoint now) {
  claim(*thread.entry, now);
  if (thread.entry->abandoned) return;
  ++busy_;
  thread.entry->executor->client_->threads.take();
}

void PoolEngine::unassign(PoolThread& thread) {
  if (std::exchange(thread.is_orphan, false)) {
    --orphans_;
    ++threads_;  // if that makes too many, the thread ends as a surplus one
  } else {
    --busy_;
    thread.entry->executor->client_->threads.give_back();
  }
  thread.entry.reset();
}

void PoolEngine::make_orphans(const PoolExecutor& executor) {
  for (PoolThread& thread : all_threads_) {
    if (!thread.entry || thread.entry->abandoned || thread.entry->executor != &executor || thread.is_orphan) continue;
    thread.is_orphan = true;
    ++orphans_;
    --threads_;
    --busy_;
    executor.client_->threads.give_back();
  }
}

void PoolEngine::claim(PoolEntry& entry, TimePoint now) {
  ExecutorCounters& counters = entry.executor->counters_;
  entry.note_wait(now);
  const Duration wait = entry.task->queue_wait;
  --counters.pending;
  entry.abandoned = entry.task->is_abandoned(entry.found_no_room, wait);
  if (entry.abandoned) {
    ++counters.abandoned;
    return;
  }
  entry.since = now;
  ++counters.executing;
  counters.count_wait(wait);
}

void PoolEngine::record_end(const PoolEntry& entry, TimePoint now) {
  ExecutorCounters& counters = entry.executor->counters_;
  --counters.executing;
  counters.count_completion(now - entry.since);
  ++totals_.completed_task_count;
  if (scheduler::HeldPlace* place = entry.task->held_place) {
    place->detach_from_task();
    ++counters.deferred;
    ++entry.executor->client_->deferred;
  }
}

bool PoolEngine::run_here(PoolExecutor& executor, Task& task) {
  std::optional<PoolEntry> entry;
  std::shared_ptr<Executor> hand_off;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    // The task uses the waiter's thread, whose own task stands still meanwhile. So the maximum is not exceeded.
    if (is_own_thread()) entry = extract(executor, task, false);
    if (entry) {
      claim(*entry, Clock::now());
      wakeup.worker = dispatch();
    } else {
      hand_off = executor.hand_off_;
    }
  }
  if (!entry) return hand_off && hand_off->run_here(task);
  if (entry->abandoned) {
    task.refuse(Refusal::abandoned);
    return true;
  }

  Worker& worker = *Worker::current();
  task.innermost_run = worker.task() != nullptr ? worker.task()->innermost_run : nullptr;
  worker.run(executor, task, entry->since);
  task.innermost_run = nullptr;
  {
    const Lock lock{mutex_};
    record_end(*entry, Clock::now());
  }
  task.complete();
  return true;
}

std::shared_ptr<Worker> PoolEngine::dispatch() {
  admit_blocked();
  while (policy_.is_short_of_threads(load()) && start_thread(std::nullopt)) admit_blocked();

  const PoolLoad now = load();
  const bool one_is_looking = now.free() > idle_.size();
  if (now.startable() == 0 || one_is_looking || idle_.empty()) return nullptr;
  PoolThread& most_recent = idle_.back();
  idle_.erase(most_recent);
  return most_recent.worker;
}

void PoolEngine::wake_all() {
  while (!idle_.empty()) {
    idle_.back().worker->unpark();
    idle_.erase(idle_.back());
  }
}

}  // namespace reeve::threads
