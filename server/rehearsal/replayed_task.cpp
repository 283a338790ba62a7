#include "server/rehearsal/replayed_task.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <tuple>
#include <utility>

namespace reeve::rehearsal {
namespace {

using namespace std::chrono_literals;
using scheduler::shortened;
using scheduler::TaskRecord;

/// The CPU time that the server spends on a request outside its task: reading it, waking a worker and sending the
/// reply. The requests that take under 0.1 ms share their wake-ups. scripts/bench shows both figures, as
/// empty-handler's and blocking-handler's CPU time.
Duration overhead_of(const TaskRecord& recorded) {
  if (!recorded.is_request) return {};
  return recorded.run < 100us ? 6us : 30us;
}

}  // namespace

ReplayedTask::ReplayedTask(TaskSurroundings& replay, const Traffic::Arrival& arrival, ReplayedTask* waiter,
                           bool counted)
    : is_counted(counted),
      replay_(replay),
      arrival_(arrival),
      waiter_(waiter),
      outcome_{.arrival = pool_.now(), .origin = arrival.task->origin} {
  is_request = can_give_way = arrival.task->is_request;
}

void ReplayedTask::submit_to(scheduler::WorkManagerState& manager) {
  if (arrival_.task->refusal == scheduler::Refusal::abandoned) {
    // Its client has as much patience as it had then.
    pool_.at(pool_.now() + arrival_.task->wait, [self = shared_from_this(), &manager] {
      self->interest = Interest::none;
      if (self->pool_.scheduler().withdraw(manager, *self)) self->refuse(scheduler::Refusal::abandoned);
    });
  }
  pool_.submit(manager, *this);
}

void ReplayedTask::refuse(scheduler::Refusal refusal) {
  outcome_.refusal = refusal;
  end();
}

void ReplayedTask::start() {
  started_ = pool_.now();
  plan_stops();
  go_to_next_stop();
}

void ReplayedTask::plan_stops() {
  const TaskRecord& recorded = *arrival_.cost_from;
  const Duration own_time = Duration{recorded.run} - recorded.work_wait - recorded.lease_wait;
  const auto part_at = [own_time](Duration time) {
    return std::clamp(to_seconds(time) / to_seconds(std::max(own_time, Duration{1us})), 0.0, 1.0);
  };

  stops_.push_back({1, Action::finish});
  source_ = recorded.can_share_lease ? nullptr : replay_.source_of(recorded);
  if (source_ != nullptr) {
    stops_.push_back({part_at(recorded.before_lease), Action::take_lease});
    stops_.push_back({part_at(Duration{recorded.before_lease} + recorded.lease_held), Action::return_lease});
  }
  // An awaited task that never ran borrows only the time of another, or two could schedule each other without end.
  if (waiter_ == nullptr || arrival_.cost_from == arrival_.task)
    work_to_schedule_ = replay_.traffic().awaited_by(&recorded);
  if (!work_to_schedule_.empty()) {
    stops_.push_back(
        {part_at(work_to_schedule_.front().task->arrival - recorded.arrival - recorded.wait), Action::await_work});
  }
  std::ranges::sort(stops_, std::greater{}, [](const Stop& stop) { return std::tuple{stop.part, stop.action}; });
}

void ReplayedTask::go_to_next_stop() {
  const TaskRecord& recorded = *arrival_.cost_from;
  const double part = stops_.back().part - std::exchange(part_done_, stops_.back().part);
  // A read that could share a connection takes no lease here, so its wait for one counts as blocked time.
  const Duration blocked =
      Duration{recorded.blocked} + (recorded.can_share_lease ? Duration{recorded.lease_wait} : Duration{});
  const auto compute = [this, part] {
    pool_.compute(*this, from_seconds(part * to_seconds(arrival_.cost_from->cpu)), [this] {
      const Action action = stops_.back().action;
      stops_.pop_back();
      act(action);
    });
  };
  blocked > Duration::zero() ? pool_.at(pool_.now() + from_seconds(part * to_seconds(blocked)), compute) : compute();
}

void ReplayedTask::act(Action action) {
  switch (action) {
    case Action::take_lease: return take_lease();
    case Action::return_lease: return return_lease();
    case Action::await_work: return schedule_next_work();
    case Action::finish: return finish();
  }
}

void ReplayedTask::take_lease() {
  scheduler::LeaseUse& use = run()->leases;
  use = {.source = source_->for_scheduler(), .first_asked = pool_.now(), .open = 1};
  lease_.borrower.owner = run()->queue->manager->version->owner;
  const auto on_answer = [this, &use](bool is_granted) {
    use.waited = pool_.now() - use.first_asked;
    outcome_.lease_wait = shortened(use.waited);
    if (is_granted) return go_to_next_stop();
    replay_.note_lease_failure(*this);
    finish();  // as its handler would, at the exception
  };
  source_->ask({shared_from_this(), &lease_}, run()->has_used_up_lease_wait, on_answer);
}

void ReplayedTask::return_lease() {
  scheduler::LeaseUse& use = run()->leases;
  use.held = std::max(pool_.now() - use.first_asked - use.waited, Duration{1});
  use.open = 0;
  source_->give_back(lease_);
  go_to_next_stop();
}

/// Tasks that overlapped are scheduled together. One that arrived after the others had ended is scheduled after them.
void ReplayedTask::schedule_next_work() {
  pool_.scheduler().set_waiting(*run(), !work_to_schedule_.empty());
  awaited_.clear();
  if (work_to_schedule_.empty()) return go_to_next_stop();

  std::size_t together = 1;
  for (TimePoint end = work_to_schedule_.front().task->end();
       together < work_to_schedule_.size() && work_to_schedule_[together].task->arrival <= end; ++together) {
    end = std::max(end, work_to_schedule_[together].task->end());
  }
  awaited_left_ = together;
  for (const Traffic::Arrival& each : work_to_schedule_.first(together))
    awaited_.push_back(replay_.schedule(each, *this));
  work_to_schedule_ = work_to_schedule_.subspan(together);
  run_or_await_work();
}

/// As threads::Waiter does, it runs an awaited task itself if the scheduler says so, and otherwise asks again at a
/// tick.
void ReplayedTask::run_or_await_work() {
  if (awaited_.empty() || is_running_other_work_) return;
  if (awaited_left_ == 0) return schedule_next_work();
  bool is_any_queued = false;
  for (const auto& task : awaited_) {
    if (pool_.run_for_waiter(*task, *this)) {
      task->is_on_waiters_thread_ = is_running_other_work_ = true;
      return;
    }
    is_any_queued = is_any_queued || task->entry.queue != nullptr;
  }
  if (!is_any_queued || std::exchange(looks_again_, true)) return;
  pool_.at(pool_.now() + scheduler::Scheduler::slow_tick, [self = shared_from_this()] {
    self->looks_again_ = false;
    self->run_or_await_work();
  });
}

void ReplayedTask::finish() {
  outcome_.wait = shortened(queue_wait);
  outcome_.run = shortened(pool_.now() - started_);
  outcome_.held_by = held_by.limit;
  pool_.finish(*this, overhead_of(*arrival_.cost_from));
  end();
}

void ReplayedTask::end() {
  if (waiter_ != nullptr) {
    --waiter_->awaited_left_;
    if (is_on_waiters_thread_) waiter_->is_running_other_work_ = false;
    pool_.at(pool_.now(), [waiter = waiter_->shared_from_this()] { waiter->run_or_await_work(); });
  }
  replay_.note_end(*this, outcome_);
}

}  // namespace reeve::rehearsal
