// How tasks get into a named pool, and out of it again without running.
#include <algorithm>
#include <iterator>
#include <utility>

#include "server/io/event_loop.hpp"
#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {

/// Counts and returns a refusal if the executor takes no tasks at all.
std::optional<Refusal> PoolEngine::check_open(PoolExecutor& executor) const {
  if (!executor.closed_ && !executor.is_shut_down()) return std::nullopt;
  ++executor.counters_.rejected;
  return executor.closed_ ? Refusal::stopped : Refusal::stuck_threads;
}

PoolDecision PoolEngine::decide(const PoolExecutor& executor) const {
  return policy_.decide(load(), queue_.allowance(*executor.client_));
}

void PoolEngine::count_rejection(PoolExecutor& executor, bool is_handed_off) {
  ++totals_.rejected_count;
  ++(is_handed_off ? totals_.handed_off_count : executor.counters_.rejected);
  executor.client_->places.count_refusal();
}

std::optional<Refusal> PoolEngine::refusal_now(PoolExecutor& executor, const Task& task) {
  std::shared_ptr<Executor> hand_off;
  {
    const Lock lock{mutex_};
    if (const auto refusal = check_open(executor)) return refusal;
    if (decide(executor) != PoolDecision::reject) return std::nullopt;
    hand_off = executor.hand_off_;
  }
  const std::optional<Refusal> refusal = hand_off ? hand_off->refusal_now(task) : Refusal::pool_full;
  if (!refusal) return std::nullopt;
  const Lock lock{mutex_};
  count_rejection(executor, hand_off != nullptr);
  return refusal;
}

std::optional<Refusal> PoolEngine::submit(PoolExecutor& executor, Task& task, WhenFull when_full) {
  const PoolEntry entry{.task = &task, .executor = &executor, .since = Clock::now()};
  std::shared_ptr<Executor> hand_off;
  std::shared_ptr<PoolEngine> keep_alive;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    if (const auto refusal = check_open(executor)) return refusal;

    ++executor.counters_.pending;
    const PoolDecision decision = try_to_admit(entry);
    if (decision == PoolDecision::block) {
      keep_alive = shared_from_this();  // the executor may be destroyed while this thread is blocked
      return wait_for_room(entry, when_full);
    }
    if (decision != PoolDecision::reject) {
      wakeup.worker = dispatch();
      return std::nullopt;
    }

    --executor.counters_.pending;
    hand_off = policy_.blocking ? nullptr : executor.hand_off_;
    count_rejection(executor, hand_off != nullptr);
    if (!hand_off) return decide(executor) == PoolDecision::reject ? Refusal::pool_full : Refusal::no_thread;
  }
  return hand_off->submit(task, when_full);
}

/// Starts a thread for the task or queues it, if the policy says so. If the thread cannot be started, the task is
/// queued or else rejected.
PoolDecision PoolEngine::try_to_admit(PoolEntry entry) {
  PoolClient& client = *entry.executor->client_;
  const PoolLoad before = load();
  const PoolAllowance allowance = queue_.allowance(client);
  PoolDecision decision = policy_.decide(before, allowance);
  if (decision == PoolDecision::start_thread && !start_thread(entry)) {
    decision = policy_.can_queue(before, allowance) ? PoolDecision::enqueue : PoolDecision::reject;
  }
  if (decision == PoolDecision::enqueue) {
    entry.holds_place = !PoolPolicy::finds_free_thread(before, allowance);
    entry.found_no_room = entry.found_no_room || entry.holds_place;
    queue_.push(client, entry);
  }
  if (decision == PoolDecision::start_thread || decision == PoolDecision::enqueue) ++totals_.task_count;
  return decision;
}

bool PoolEngine::admit_one_blocked() {
  for (PoolClient* client : queue_.clients_with_blocked_tasks()) {
    PoolEntry entry = client->blocked.front();
    entry.submitter = nullptr;
    const PoolDecision decision = try_to_admit(entry);
    if (decision == PoolDecision::block || decision == PoolDecision::reject) continue;
    release(client->blocked.front(), std::nullopt);
    client->blocked.pop_front();
    return true;
  }
  return false;
}

void PoolEngine::admit_blocked() {
  while (admit_one_blocked()) {
  }
  if (own_threads_blocked_ == 0) return;

  // Room is made by threads that finish tasks. If all the threads that could make it are blocked in submit(), one of
  // them must go on, and leave its task waiting. A version with no thread to spare can get room only from its own
  // threads.
  const auto is_own = [](const PoolEntry& entry) {
    return entry.submitter != nullptr && entry.submitter->is_own_thread;
  };
  for (PoolClient* client : queue_.clients_with_blocked_tasks()) {
    const auto blocked = static_cast<std::size_t>(std::ranges::count_if(client->blocked, is_own));
    const bool waits_for_itself = !queue_.allowance(*client).has_thread && blocked >= client->threads.used();
    if (blocked == 0 || (own_threads_blocked_ < threads_ && !waits_for_itself)) continue;
    release(*std::find_if(client->blocked.rbegin(), client->blocked.rend(), is_own), std::nullopt);
  }
}

std::optional<Refusal> PoolEngine::wait_for_room(PoolEntry entry, WhenFull when_full) {
  std::deque<PoolEntry>& blocked = entry.executor->client_->blocked;
  entry.found_no_room = true;
  if (when_full == WhenFull::leave_waiting || io::EventLoop::current() != nullptr) {
    blocked.push_back(entry);
    return std::nullopt;
  }

  BlockedSubmitter submitter{.is_own_thread = is_own_thread()};
  entry.submitter = &submitter;
  blocked.push_back(entry);
  if (submitter.is_own_thread) ++own_threads_blocked_;
  admit_blocked();
  while (!submitter.released) submitter.condition.wait(mutex_);
  return submitter.refusal;
}

void PoolEngine::release(PoolEntry& entry, std::optional<Refusal> refusal) {
  BlockedSubmitter* submitter = std::exchange(entry.submitter, nullptr);
  if (submitter == nullptr) return;
  if (submitter->is_own_thread) --own_threads_blocked_;
  submitter->released = true;
  submitter->refusal = refusal;
  submitter->condition.notify_one();
}

std::optional<PoolEntry> PoolEngine::extract(const PoolExecutor& executor, const Task& task, bool only_if_abandoned) {
  PoolClient& client = *executor.client_;
  for (std::deque<PoolEntry>* waiting : {&client.blocked, &client.queued}) {
    // Search from the back, since a waiter usually asks for the task that it has just submitted.
    const auto found = std::find_if(waiting->rbegin(), waiting->rend(), [&](const PoolEntry& entry) {
      return entry.task == &task && entry.executor == &executor && entry.submitter == nullptr;
    });
    if (found == waiting->rend()) continue;
    if (only_if_abandoned && !task.is_abandoned(found->found_no_room, Clock::now() - found->since)) break;
    if (waiting == &client.queued) return queue_.extract(client, std::next(found).base());
    const PoolEntry entry = *found;
    waiting->erase(std::next(found).base());
    ++totals_.task_count;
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
    if (const std::optional<PoolEntry> entry = extract(executor, task, true)) {
      entry->note_wait(Clock::now());
      --executor.counters_.pending;
      ++executor.counters_.abandoned;
      wakeup.worker = dispatch();
      return true;
    }
    hand_off = executor.hand_off_;
  }
  return hand_off && hand_off->withdraw(task);
}

CapacityHold PoolEngine::hold_capacity(PoolExecutor& executor, Task& running) {
  const Lock lock{mutex_};
  if (running.held_place != nullptr) return {};
  return {executor, std::make_unique<scheduler::HeldPlace>(running)};
}

void PoolEngine::release_place(PoolExecutor& executor, scheduler::HeldPlace& place) {
  Wakeup wakeup;
  const Lock lock{mutex_};
  if (place.detach_from_task()) return;
  --executor.counters_.deferred;
  --executor.client_->deferred;
  wakeup.worker = dispatch();
}

void PoolEngine::close(PoolExecutor& executor) {
  std::vector<Task*> refused;
  {
    Wakeup wakeup;
    const Lock lock{mutex_};
    PoolClient& client = *executor.client_;
    executor.closed_ = true;
    for (PoolEntry& entry : queue_.extract_all(client, executor)) {
      entry.note_wait(Clock::now());
      if (entry.submitter == nullptr) refused.push_back(entry.task);
      release(entry, Refusal::stopped);
    }
    executor.counters_.rejected += std::exchange(executor.counters_.pending, 0);
    make_orphans(executor);
    queue_.close_client(client);
    wakeup.worker = dispatch();
  }
  for (Task* task : refused) task->refuse(Refusal::stopped);
}

}  // namespace reeve::threads
