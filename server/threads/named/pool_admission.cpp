// How tasks get into a named pool, and out of it again without running.
#include <algorithm>
#include <iterator>

#include "server/io/event_pool.hpp"
#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {

std::optional<Refusal> PoolEngine::submit(PoolExecutor& lane, Task& task, WhenFull when_full) {
  const Entry entry{.task = &task, .lane = &lane, .since = Clock::now()};
  std::shared_ptr<Executor> hand_off;
  std::shared_ptr<PoolEngine> outlive_the_wait;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    if (lane.closed_ || lane.is_shut_down()) {
      ++lane.counters_.rejected;
      return lane.closed_ ? Refusal::stopped : Refusal::stuck_threads;
    }

    ++lane.counters_.pending;
    const PoolDecision decision = let_in(entry);
    if (decision == PoolDecision::block) {
      outlive_the_wait = shared_from_this();
      return wait_at_door(entry, when_full);
    }
    if (decision != PoolDecision::turn_away) {
      wakeup.worker = settle();
      return std::nullopt;
    }

    --lane.counters_.pending;
    ++totals_.rejected_count;
    hand_off = policy_.blocking ? nullptr : lane.hand_off_;
    if (!hand_off) {
      ++lane.counters_.rejected;
      return policy_.decide(load()) == PoolDecision::turn_away ? Refusal::pool_full : Refusal::no_thread;
    }
    ++totals_.handed_off_count;
  }
  return hand_off->submit(task, when_full);
}

/// Does what the policy decides if that is to admit. A thread that cannot be started turns the task away, unless the
/// queue can take it.
PoolDecision PoolEngine::let_in(Entry entry) {
  PoolDecision decision = policy_.decide(load());
  if (decision == PoolDecision::start_thread && !start_thread(entry)) {
    decision = policy_.can_queue(load()) ? PoolDecision::enqueue : PoolDecision::turn_away;
  }
  if (decision == PoolDecision::enqueue) {
    entry.had_to_wait = entry.had_to_wait || queue_.size() >= load().free();
    queue_.push_back(entry);
  }
  if (decision == PoolDecision::start_thread || decision == PoolDecision::enqueue) ++totals_.task_count;
  return decision;
}

void PoolEngine::open_door() {
  while (!door_.empty()) {
    Entry entry = door_.front();
    entry.submitter = nullptr;
    const PoolDecision decision = let_in(entry);
    if (decision == PoolDecision::block || decision == PoolDecision::turn_away) break;
    release(door_.front(), std::nullopt);
    door_.pop_front();
  }

  // If every thread of the pool waited here, none would ever make room. One goes on, and leaves its task waiting.
  if (own_threads_at_door_ > 0 && own_threads_at_door_ >= threads_) {
    const auto own = std::find_if(door_.rbegin(), door_.rend(), [](const Entry& entry) {
      return entry.submitter != nullptr && entry.submitter->is_own_thread;
    });
    release(*own, std::nullopt);
  }
}

std::optional<Refusal> PoolEngine::wait_at_door(Entry entry, WhenFull when_full) {
  entry.had_to_wait = true;
  if (when_full == WhenFull::leave_waiting || io::EventLoop::current() != nullptr) {
    door_.push_back(entry);
    return std::nullopt;
  }

  Submitter submitter{.is_own_thread = is_own_thread()};
  entry.submitter = &submitter;
  door_.push_back(entry);
  if (submitter.is_own_thread) ++own_threads_at_door_;
  open_door();
  while (!submitter.released) submitter.condition.wait(mutex_);
  return submitter.refusal;
}

void PoolEngine::release(Entry& entry, std::optional<Refusal> refusal) {
  Submitter* submitter = std::exchange(entry.submitter, nullptr);
  if (submitter == nullptr) return;
  if (submitter->is_own_thread) --own_threads_at_door_;
  submitter->released = true;
  submitter->refusal = refusal;
  submitter->condition.notify_one();
}

std::optional<PoolEngine::Entry> PoolEngine::extract(const PoolExecutor& lane, const Task& task) {
  for (std::deque<Entry>* line : {&door_, &queue_}) {
    // From the back, since a waiter usually asks for what it has just submitted.
    const auto found = std::find_if(line->rbegin(), line->rend(), [&](const Entry& entry) {
      return entry.task == &task && entry.lane == &lane && entry.submitter == nullptr;
    });
    if (found == line->rend()) continue;
    const Entry entry = *found;
    line->erase(std::next(found).base());
    if (line == &door_) ++totals_.task_count;
    return entry;
  }
  return std::nullopt;
}

bool PoolEngine::withdraw(PoolExecutor& lane, Task& task) {
  const Task::Interest interest = task.interest.load();
  if (interest == Task::Interest::wanted) return false;
  std::shared_ptr<Executor> hand_off;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    const auto is_prompt = [&](const Entry& entry) { return entry.task == &task && !entry.had_to_wait; };
    if (interest == Task::Interest::only_if_prompt && std::ranges::any_of(queue_, is_prompt)) return false;
    if (extract(lane, task)) {
      --lane.counters_.pending;
      ++lane.counters_.abandoned;
      wakeup.worker = settle();
      return true;
    }
    hand_off = lane.hand_off_;
  }
  return hand_off && hand_off->withdraw(task);
}

void PoolEngine::close(PoolExecutor& lane) {
  std::vector<Task*> refused;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    lane.closed_ = true;
    for (std::deque<Entry>* line : {&queue_, &door_}) {
      for (Entry& entry : *line) {
        if (entry.lane != &lane) continue;
        if (entry.submitter == nullptr) refused.push_back(entry.task);
        release(entry, Refusal::stopped);
      }
      std::erase_if(*line, [&lane](const Entry& entry) { return entry.lane == &lane; });
    }
    lane.counters_.rejected += std::exchange(lane.counters_.pending, 0);
    wakeup.worker = settle();
  }
  for (Task* task : refused) task->refuse(Refusal::stopped);
}

}  // namespace reeve::threads
