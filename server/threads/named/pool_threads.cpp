// The life of a named pool's threads.
#include <algorithm>
#include <system_error>

#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {
namespace {

thread_local const PoolEngine* served_pool = nullptr;

}  // namespace

bool PoolEngine::is_own_thread() const { return served_pool == this; }

bool PoolEngine::start_thread(std::optional<Entry> first) {
  // It is claimed only once the thread exists, so the thread reads it under the mutex.
  auto assigned = std::make_shared<std::optional<Entry>>(first);
  auto life = [pool = shared_from_this(), generation = generation_, assigned](Worker& worker) {
    {
      const Lock claimed{pool->mutex_};
    }
    PoolThread self{worker.shared_from_this(), generation};
    pool->serve(self, *assigned);
  };
  try {
    workers_.spawn(*factory_, std::move(life), name_);
  } catch (const std::system_error& error) {
    if (!std::exchange(cannot_start_threads_, true)) {
      log_.error("thread pool '{}' stays at {} threads: {}", name_, threads_, error.what());
    }
    return false;
  }
  cannot_start_threads_ = false;
  totals_.largest_thread_count = std::max(totals_.largest_thread_count, ++threads_);
  if (first) {
    claim(*first, Clock::now());
    if (!first->abandoned) ++busy_;
    *assigned = first;
  }
  return true;
}

void PoolEngine::serve(PoolThread& self, std::optional<Entry> entry) {
  served_pool = this;
  while (true) {
    if (!entry) entry = wait_for_task(self);
    if (!entry) break;
    const Entry current = *entry;
    entry.reset();
    if (current.abandoned) {
      current.task->refuse(Refusal::abandoned);
      continue;
    }

    self.worker->run(*current.executor, *current.task, current.since);
    const TimePoint now = Clock::now();
    {
      // Taking the next task here makes one lock for each task. It does not wait long: complete() never blocks.
      Wakeup wakeup;
      const Lock lock{mutex_};
      record_end(current, now);
      --busy_;
      admit_blocked();
      if (!is_outdated(self) && !policy_.has_surplus(load())) entry = take(now);
      wakeup.worker = dispatch();
    }
    current.task->complete();
    if (entry) entry->since = Clock::now();  // the time that complete() took is not the next task's
  }
  served_pool = nullptr;
}

/// Nothing once the thread has left the pool.
std::optional<PoolEngine::Entry> PoolEngine::wait_for_task(PoolThread& self) {
  const TimePoint idle_since = Clock::now();
  for (TimePoint now = idle_since;; now = Clock::now()) {
    TimePoint deadline;
    {
      Wakeup wakeup;
      const Lock lock{mutex_};
      if (std::exchange(self.parked, false)) std::erase(parked_, &self);
      const bool left = try_to_leave(self, idle_since, now);
      const std::optional<Entry> entry = left ? std::nullopt : take(now);
      if (left || entry) {
        wakeup.worker = dispatch();
        return entry;
      }
      self.parked = true;
      parked_.push_back(&self);
      deadline = idle_deadline(idle_since);
    }
    self.worker->park(deadline);
  }
}

bool PoolEngine::try_to_leave(const PoolThread& self, TimePoint idle_since, TimePoint now) {
  const bool timed_out = queue_.empty() && now >= idle_deadline(idle_since);
  const bool surplus = policy_.has_surplus(load());
  if (!timed_out && !surplus && !is_outdated(self)) return false;

  --threads_;
  // A thread that is needed and can get no successor stays for one more task, so that admitted work is not stranded.
  if (surplus || load().backlog() == 0 || start_thread(std::nullopt)) return true;
  ++threads_;
  return false;
}

bool PoolEngine::is_outdated(const PoolThread& self) const {
  return self.worker->must_retire() || self.generation != generation_;
}

TimePoint PoolEngine::idle_deadline(TimePoint idle_since) const {
  return winding_down_ ? idle_since : after(idle_since, policy_.idle_allowance(threads_));
}

std::optional<PoolEngine::Entry> PoolEngine::take(TimePoint now) {
  if (queue_.empty()) return std::nullopt;
  Entry entry = queue_.front();
  queue_.pop_front();
  claim(entry, now);
  if (!entry.abandoned) ++busy_;
  return entry;
}

void PoolEngine::claim(Entry& entry, TimePoint now) {
  ExecutorCounters& counters = entry.executor->counters_;
  --counters.pending;
  entry.abandoned = entry.task->is_abandoned(entry.had_to_wait, now - entry.since);
  if (entry.abandoned) {
    ++counters.abandoned;
    return;
  }
  const Duration wait = std::max(now - entry.since, Duration::zero());
  entry.task->queue_wait = wait;
  entry.since = now;
  ++counters.executing;
  counters.count_wait(wait);
}

void PoolEngine::record_end(const Entry& entry, TimePoint now) {
  ExecutorCounters& counters = entry.executor->counters_;
  --counters.executing;
  counters.count_completion(now - entry.since);
  ++totals_.completed_task_count;
}

bool PoolEngine::run_here(PoolExecutor& executor, Task& task) {
  std::optional<Entry> entry;
  std::shared_ptr<Executor> hand_off;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    // The waiter lends its own thread, which stands still meanwhile, so the maximum holds.
    if (is_own_thread()) entry = extract(executor, task);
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

  const bool one_is_looking = load().free() > parked_.size();
  if (queue_.empty() || one_is_looking || parked_.empty()) return nullptr;
  PoolThread* warmest = parked_.back();
  parked_.pop_back();
  warmest->parked = false;
  return warmest->worker;
}

void PoolEngine::wake_all() {
  for (PoolThread* thread : parked_) {
    thread->parked = false;
    thread->worker->unpark();
  }
  parked_.clear();
}

}  // namespace reeve::threads
