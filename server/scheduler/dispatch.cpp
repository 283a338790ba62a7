#include <algorithm>
#include <limits>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

/// Dispatch looks at no more lanes than this. Only a tick looks at them all.
constexpr std::size_t lanes_per_search = 8;

constexpr std::size_t ceilings_per_reserve = 10;

Run* lender_for(const Queue& queue, Run* outer) {
  if (!queue.settings.max_threads) return nullptr;
  for (Run* run = outer; run != nullptr; run = run->outer) {
    if (run->holds_slot && run->lane->queue->settings.max_threads == queue.settings.max_threads) return run;
  }
  return nullptr;
}

}  // namespace

/// One walk through the turns, in search of a lane that neither the reserve nor the CPUs hold back.
class Scheduler::Search final : public Judge {
 public:
  Search(const Scheduler& scheduler, std::size_t budget) : scheduler_(scheduler), budget_(budget) {}

  bool accepts(Node& node) override {
    const auto& lane = static_cast<const Lane&>(node);
    if (!scheduler_.may_take_thread(*lane.queue->application)) {
      if (hold_ == Limit::none) hold_ = Limit::reserve;
    } else if (scheduler_.gate_.allows(*lane.route, in_turn_, scheduler_.now_)) {
      return true;
    } else {
      hold_ = Limit::cpus;
    }
    --budget_;
    return false;
  }

  void next_turn() override { in_turn_ = hold_ != Limit::cpus; }

  bool has_given_up() const override {
    return is_cut_short() || (!in_turn_ && !scheduler_.gate_.may_allow_any_out_of_turn());
  }

  bool is_cut_short() const { return budget_ == 0; }
  Limit hold() const { return hold_; }

 private:
  const Scheduler& scheduler_;
  std::size_t budget_;
  bool in_turn_ = true;
  Limit hold_ = Limit::none;
};

std::size_t Scheduler::ceiling() const {
  return shortage_ ? std::clamp<std::size_t>(shortage_->threads, 1, settings_.max_threads) : settings_.max_threads;
}

bool Scheduler::may_take_thread(const Application& application) const {
  return busy_threads_ + std::min(ceiling() / ceilings_per_reserve, application.threads) < ceiling();
}

Lane* Scheduler::lane_owed_by(Constraint& minimum) {
  // Shares still count among those who name one minimum: when it equals their maximum, every start is made here.
  Lane* best = nullptr;
  std::size_t seen = 0;
  for (Lane& lane : minimum.waiting_lanes) {
    if (is_full(lane.queue->settings.max_threads)) continue;
    if (best == nullptr ||
        (lane.queue->settings.max_threads == best->queue->settings.max_threads &&
         std::pair(tree_.turn_of(lane), lane.serial) < std::pair(tree_.turn_of(*best), best->serial))) {
      best = &lane;
    }
    if (++seen == lanes_per_search) break;
  }
  return best;
}

Lane* Scheduler::next_lane() {
  if (waiting_ == 0) return nullptr;
  for (Constraint& minimum : unmet_minimums_) {
    if (Lane* lane = lane_owed_by(minimum)) return lane;
  }

  search_cut_short_ = false;
  if (tree_.root().children.empty()) {
    last_hold_ = Limit::none;
  } else if (busy_threads_ >= ceiling()) {
    last_hold_ = Limit::ceiling;
  } else if (!gate_.may_allow_any()) {
    last_hold_ = Limit::cpus;
  } else {
    Search search{*this, search_thoroughly_ ? std::numeric_limits<std::size_t>::max() : lanes_per_search};
    if (Node* lane = tree_.find(search)) return static_cast<Lane*>(lane);
    last_hold_ = search.hold();
    search_cut_short_ = search.is_cut_short();
  }
  search_thoroughly_ = false;
  return nullptr;
}

std::optional<Temper> Scheduler::next_temper() {
  const Lane* lane = next_lane();
  return lane != nullptr ? std::optional{lane->route->cost.temper()} : std::nullopt;
}

Run* Scheduler::start(ThreadId thread, Refusals& refused, std::optional<Temper> only) {
  while (Lane* lane = next_lane()) {
    if (only && lane->route->cost.temper() != *only) break;
    if (Run* run = begin(lane->requests.front(), thread, true, refused)) return run;
  }
  return nullptr;
}

bool Scheduler::waiter_should_run(const Request& request, Run* outer) const {
  const Queue& queue = *request.place.lane->queue;
  const ConstraintRef& maximum = queue.settings.max_threads;
  if (is_full(maximum)) return lender_for(queue, outer) != nullptr;
  if (is_unmet(queue.settings.min_threads) && !shortage_) return false;
  return !may_take_thread(*queue.application);
}

Run* Scheduler::start_for_waiter(Request& request, Run* outer, ThreadId thread, Refusals& refused) {
  Run* lender = lender_for(*request.place.lane->queue, outer);
  Run* run = begin(request, thread, false, refused);
  if (run == nullptr) return nullptr;
  run->outer = outer;
  run->lender = lender;
  if (lender != nullptr) set_slot_held(*lender, false);
  return run;
}

Run* Scheduler::begin(Request& request, ThreadId thread, bool on_own_thread, Refusals& refused) {
  if (const auto refusal = reason_to_drop(request)) {
    drop(request, *refusal, refused);
    return nullptr;
  }

  Lane& lane = *request.place.lane;
  if (spare_runs_.empty()) spare_runs_.push_back(run_storage_.emplace_back());
  Run& run = spare_runs_.back();
  spare_runs_.erase(run);
  run = {.request = &request,
         .lane = &lane,
         .serial = request.place.serial,
         .thread = thread,
         .started = now_,
         .last_runnable = now_,
         .demand = Demand::expected_of(lane.route->cost),
         .measure = lane.route->cost.take_measurement(),
         .on_own_thread = on_own_thread};
  runs_.push_back(run);

  tree_.raise_floors(lane);
  gate_.note_start(*lane.route, now_);
  count_running(run, 1);
  dequeue(request);

  // Those served go to the back, so that minimums take turns, as do the lanes of one.
  if (Constraint* minimum = lane.queue->settings.min_threads.get()) {
    if (lane.minimum_link.linked) minimum->waiting_lanes.move_to_back(lane);
    if (minimum->unmet_link.linked) unmet_minimums_.move_to_back(*minimum);
  }

  request.queue_wait = now_ - request.place.since;
  lane.queue->counters.count_wait(request.queue_wait);
  return &run;
}

}  // namespace reeve::scheduler
