// How tasks get into a named pool, and out of it again without running.
#include <algorithm>
#include <iterator>

#include "server/io/event_pool.hpp"
#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {

std::optional<Refusal> PoolEngine::submit(PoolExecutor& executor, Task& task, WhenFull when_full) {
  const Entry entry{.task = &task, .executor = &executor, .since = Clock::now()};
  std::shared_ptr<Executor> hand_off;
  std::shared_ptr<PoolEngine> outlive_the_wait;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    if (executor.closed_ || executor.is_shut_down()) {
      ++executor.counters_.rejected;
      return executor.closed_ ? Refusal::stopped : Refusal::stuck_threads;
    }

    ++executor.counters_.pending;
    const PoolDecision decision = try_to_admit(entry);
    if (decision == PoolDecision::block) {
      outlive_the_wait = shared_from_this();
      return wait_for_room(entry, when_full);
    }
    if (decision != PoolDecision::reject) {
      wakeup.worker = dispatch();
      return std::nullopt;
    }

    --executor.counters_.pending;
    ++totals_.rejected_count;
    hand_off = policy_.blocking ? nullptr : executor.hand_off_;
    if (!hand_off) {
      ++executor.counters_.rejected;
      return policy_.decide(load()) == PoolDecision::reject ? Refusal::pool_full : Refusal::no_thread;
    }
    ++totals_.handed_off_count;
  }
  return hand_off->submit(task, when_full);
}

/// Does what the policy decides if that is to admit. A thread that cannot be started turns the task away, unless the
/// queue can take it.
PoolDecision PoolEngine::try_to_admit(Entry entry) {
  PoolDecision decision = policy_.decide(load());
  if (decision == PoolDecision::start_thread && !start_thread(entry)) {
    decision = policy_.can_queue(load()) ? PoolDecision::enqueue : PoolDecision::reject;
  }
  if (decision == PoolDecision::enqueue) {
    entry.had_to_wait = entry.had_to_wait || queue_.size() >= load().free();
    queue_.push_back(entry);
  }
  if (decision == PoolDecision::start_thread || decision == PoolDecision::enqueue) ++totals_.task_count;
  return decision;
}

void PoolEngine::admit_blocked() {
  while (!blocked_.empty()) {
    Entry entry = blocked_.front();
    entry.submitter = nullptr;
    const PoolDecision decision = try_to_admit(entry);
    if (decision == PoolDecision::block || decision == PoolDecision::reject) break;
    release(blocked_.front(), std::nullopt);
    blocked_.pop_front();
  }

  // If every thread of the pool waited here, none would ever make room. One goes on, and leaves its task waiting.
  if (own_threads_blocked_ > 0 && own_threads_blocked_ >= threads_) {
    const auto own = std::find_if(blocked_.rbegin(), blocked_.rend(), [](const Entry& entry) {
      return entry.submitter != nullptr && entry.submitter->is_own_thread;
    });
    release(*own, std::nullopt);
  }
}

std::optional<Refusal> PoolEngine::wait_for_room(Entry entry, WhenFull when_full) {
  entry.had_to_wait = true;
  if (when_full == WhenFull::leave_waiting || io::EventLoop::current() != nullptr) {
    blocked_.push_back(entry);
    return std::nullopt;
  }

  Submitter submitter{.is_own_thread = is_own_thread()};
  entry.submitter = &submitter;
  blocked_.push_back(entry);
  if (submitter.is_own_thread) ++own_threads_blocked_;
  admit_blocked();
  while (!submitter.released) submitter.condition.wait(mutex_);
  return submitter.refusal;
}

void PoolEngine::release(Entry& entry, std::optional<Refusal> refusal) {
  Submitter* submitter = std::exchange(entry.submitter, nullptr);
  if (submitter == nullptr) return;
  if (submitter->is_own_thread) --own_threads_blocked_;
  submitter->released = true;
  submitter->refusal = refusal;
  submitter->condition.notify_one();
}

std::optional<PoolEngine::Entry> PoolEngine::extract(const PoolExecutor& executor, const Task& task) {
  for (std::deque<Entry>* line : {&blocked_, &queue_}) {
    // From the back, since a waiter usually asks for what it has just submitted.
    const auto found = std::find_if(line->rbegin(), line->rend(), [&](const Entry& entry) {
      return entry.task == &task && entry.executor == &executor && entry.submitter == nullptr;
    });
    if (found == line->rend()) continue;
    const Entry entry = *found;
    line->erase(std::next(found).base());
    if (line == &blocked_) ++totals_.task_count;
    return entry;
  }
  return std::nullopt;
}

bool PoolEngine::withdraw(PoolExecutor& executor, Task& task) {
  if (task.interest.load() == Task::Interest::wanted) return false;
  std::shared_ptr<Executor> hand_off;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    const auto is_still_wanted = [&](const Entry& entry) {
      return entry.task == &task && !task.is_abandoned(entry.had_to_wait, Clock::now() - entry.since);
    };
    if (task.interest.load() != Task::Interest::none && std::ranges::any_of(queue_, is_still_wanted)) return false;
    if (extract(executor, task)) {
      --executor.counters_.pending;
      ++executor.counters_.abandoned;
      wakeup.worker = dispatch();
      return true;
    }
    hand_off = executor.hand_off_;
  }
  return hand_off && hand_off->withdraw(task);
}

void PoolEngine::close(PoolExecutor& executor) {
  std::vector<Task*> refused;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    executor.closed_ = true;
    for (std::deque<Entry>* line : {&queue_, &blocked_}) {
      for (Entry& entry : *line) {
        if (entry.executor != &executor) continue;
        if (entry.submitter == nullptr) refused.push_back(entry.task);
        release(entry, Refusal::stopped);
      }
      std::erase_if(*line, [&executor](const Entry& entry) { return entry.executor == &executor; });
    }
    executor.counters_.rejected += std::exchange(executor.counters_.pending, 0);
    wakeup.worker = dispatch();
  }
  for (Task* task : refused) task->refuse(Refusal::stopped);
}

}  // namespace reeve::threads
