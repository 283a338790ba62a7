#include "server/threads/self_tuning/wait_graph.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

namespace reeve::threads {
namespace {

/// Visits the address of each maximum, and of each key under a max-threads-each, that the waiter has a thread of.
template <typename Visit>
void for_each_slot_of(const Waiter& waiter, Visit visit) {
  for (const scheduler::Run* run = waiter.run; run != nullptr; run = run->outer) {
    const scheduler::WorkManagerSettings& settings = run->queue->manager->settings;
    const scheduler::Constraint* maximum = settings.max_threads.get();
    if (run->holds_slot && maximum != nullptr && maximum->count > 0) visit(maximum);
    if (run->key != nullptr && run->has_key_thread && settings.share_by->max_threads_each > 0) visit(run->key);
  }
}

/// Whether anyone's wait can depend on this one.
bool may_hold_others_up(const Waiter& waiter) {
  bool holds_slot = false;
  for_each_slot_of(waiter, [&](const void*) { holds_slot = true; });
  return holds_slot || waiter.is_in_job;
}

/// The waiters whose waits can never end. They are found by removing every waiter that can go on, which may free
/// others, until none can be removed.
class DeadlockedWaiters {
 public:
  explicit DeadlockedWaiters(std::vector<Waiter*> suspects) : waiters_(std::move(suspects)) {
    for (Waiter* waiter : waiters_) {
      by_thread_[waiter->thread] = waiter;
      for_each_slot_of(*waiter, [&](const void* limit) { holders_[limit].push_back(waiter); });
    }
    while (std::erase_if(waiters_, [this](Waiter* waiter) { return remove_if_free(*waiter); }) > 0) {
    }
  }

  /// The waiter whose wait is to fail. It is on a cycle, and no waiter that it depends on would time out before it
  /// does.
  Waiter* victim() const {
    for (auto newest = waiters_.rbegin(); newest != waiters_.rend(); ++newest) {
      const auto reached = reachable_from(**newest);
      const auto times_out_sooner = [&](const auto& other) { return other.first->deadline < (*newest)->deadline; };
      if (reached.contains(*newest) && std::ranges::none_of(reached, times_out_sooner)) return *newest;
    }
    return nullptr;
  }

  /// The shortest way from `victim` round to itself.
  std::string describe_cycle(const Waiter& victim) const {
    const auto reached = reachable_from(victim);
    std::string text;
    const Waiter* waiter = &victim;
    do {
      const Step& step = reached.at(waiter);
      text.insert(0, fmt::format(" waits for '{}' on {}, which {} {}", step.job->describe(),
                                 Waiter::executor_of(*step.job), obstacle_of(*step.job), name_of(*waiter)));
      waiter = step.from;
      if (waiter != &victim) text.insert(0, ", which");
    } while (waiter != &victim);
    return name_of(victim) + text;
  }

 private:
  struct Step {
    const Waiter* from;
    const Job* job;
  };

  static std::string name_of(const Waiter& waiter) {
    if (waiter.run == nullptr) return "a thread of another pool";
    const scheduler::WorkManagerState& manager = *waiter.run->queue->manager;
    const std::string& application = manager.version->owner.application;
    return fmt::format("'{}' on {}{}{}", static_cast<const Task*>(waiter.run->task)->describe(), application,
                       application.empty() ? "" : "/", manager.name);
  }

  std::string obstacle_of(const Job& job) const {
    if (!holders_of_key(job).empty()) {
      return fmt::format("needs a thread of its key's max-threads-each ({}), held by",
                         maximum_of(*job.entry.key_queue));
    }
    const scheduler::Constraint* maximum = Waiter::maximum_before(job);
    if (maximum == nullptr) return "is being run by";
    return fmt::format("needs a slot of the maximum '{}' ({}), held by", maximum->name, maximum->count);
  }

  /// The deadlocked waiters who hold a limit, if they hold all `count` of its threads.
  std::span<Waiter* const> holders_of_all(const void* limit, std::size_t count) const {
    const auto holders = holders_.find(limit);
    if (holders == holders_.end() || holders->second.size() < count) return {};
    return holders->second;
  }

  std::span<Waiter* const> holders_of_key(const Job& job) const {
    if (!is_held_by_its_key(job)) return {};
    return holders_of_all(job.entry.key_queue->key, maximum_of(*job.entry.key_queue));
  }

  /// The deadlocked waiters who keep the job from ending; none if it can end.
  std::span<Waiter* const> blockers_of(const Job& job) const {
    if (job.ended()) return {};
    if (const auto holders = holders_of_key(job); !holders.empty()) return holders;
    if (const scheduler::Constraint* maximum = Waiter::maximum_before(job))
      return holders_of_all(maximum, maximum->count);
    const auto runner = by_thread_.find(Waiter::runner_of(job));
    if (runner == by_thread_.end()) return {};
    return {&runner->second, 1};
  }

  bool remove_if_free(Waiter& waiter) {
    const auto can_end = [this](const Job* job) { return blockers_of(*job).empty(); };
    const bool is_free = waiter.mode == WaitFor::all ? std::ranges::all_of(waiter.jobs, can_end)
                                                     : std::ranges::any_of(waiter.jobs, can_end);
    if (!is_free) return false;
    by_thread_.erase(waiter.thread);
    for_each_slot_of(waiter, [&](const void* limit) { std::erase(holders_[limit], &waiter); });
    return true;
  }

  /// All waiters that `start` depends on, each with the last step of a shortest path to it.
  std::unordered_map<const Waiter*, Step> reachable_from(const Waiter& start) const {
    std::unordered_map<const Waiter*, Step> reached;
    std::vector<const Waiter*> order{&start};
    for (std::size_t next = 0; next < order.size(); ++next) {
      const Waiter* from = order[next];
      for (const Job* job : from->jobs) {
        for (const Waiter* blocker : blockers_of(*job)) {
          if (reached.try_emplace(blocker, Step{from, job}).second) order.push_back(blocker);
        }
      }
    }
    return reached;
  }

  std::vector<Waiter*> waiters_;
  std::unordered_map<std::thread::id, Waiter*> by_thread_;
  std::unordered_map<const void*, std::vector<Waiter*>> holders_;
};

}  // namespace

void WaitGraph::add(Waiter& waiter, const scheduler::Scheduler& scheduler) {
  sleepers_.push_back(waiter);
  // Most waits obviously close no cycle, and need no search.
  const auto may_be_blocked = [&](const Job* job) {
    if (is_held_by_its_key(*job)) return true;
    const scheduler::Constraint* maximum = Waiter::maximum_before(*job);
    return maximum != nullptr ? maximum->node.full : Waiter::runner_of(*job) != std::thread::id{};
  };
  if (!may_hold_others_up(waiter) || std::ranges::none_of(waiter.jobs, may_be_blocked)) return;
  while (break_one_cycle(scheduler)) {
  }
}

void WaitGraph::offer_work(const scheduler::Scheduler& scheduler) {
  for (Waiter& waiter : sleepers_) {
    if (waiter.job_to_run(scheduler) != nullptr) waiter.countdown.interrupt();
  }
}

void WaitGraph::recheck(const scheduler::Scheduler& scheduler) {
  offer_work(scheduler);
  while (break_one_cycle(scheduler)) {
  }
}

bool WaitGraph::break_one_cycle(const scheduler::Scheduler& scheduler) {
  std::vector<Waiter*> suspects;
  for (Waiter& waiter : sleepers_) {
    if (may_hold_others_up(waiter) && !waiter.cycle && waiter.deadline > scheduler.now() &&
        waiter.job_to_run(scheduler) == nullptr) {
      suspects.push_back(&waiter);
    }
  }
  const DeadlockedWaiters deadlocked{std::move(suspects)};
  Waiter* victim = deadlocked.victim();
  if (victim == nullptr) return false;
  victim->cycle = deadlocked.describe_cycle(*victim);
  victim->countdown.interrupt();
  return true;
}

}  // namespace reeve::threads
