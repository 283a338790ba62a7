#include <algorithm>
#include <limits>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

/// An ordinary search gives up after this many queues that may not start. The search after a tick looks at all of them.
constexpr std::size_t queues_per_search = 8;

/// The waiting task, `outer` or one further out, that holds a slot of the maximum of `manager`. Null if none does.
Run* slot_owner_for(const WorkManagerState& manager, Run* outer) {
  if (!manager.settings.max_threads) return nullptr;
  for (Run* run = outer; run != nullptr; run = run->outer) {
    if (run->holds_slot && run->queue->manager->settings.max_threads == manager.settings.max_threads) return run;
  }
  return nullptr;
}

/// Whether `outer`, or a waiting task further out, counts as one of the key's threads.
bool has_thread_of(const KeyState* key, const Run* outer) {
  for (const Run* run = outer; run != nullptr; run = run->outer) {
    if (run->has_key_thread && run->key == key) return true;
  }
  return false;
}

}  // namespace

/// Accepts the first queue that has both a thread and room on the CPUs, and remembers what held back the others.
class Scheduler::StartFilter final : public QueueFilter {
 public:
  StartFilter(const Scheduler& scheduler, std::size_t budget) : scheduler_(scheduler), budget_(budget) {}

  bool accepts(ShareNode& node) override {
    const auto& queue = static_cast<const ClassQueue&>(node);
    if (!may_take_thread(*queue.manager)) {
      if (hold_ == Limit::none) hold_ = Limit::reserve;
    } else if (scheduler_.is_held_by_data_source(queue)) {
      // Other queues may overtake it freely, since it does not want a thread or a CPU yet.
    } else if (scheduler_.cpu_limiter_.allows(*queue.component, is_first_in_line_, scheduler_.now_)) {
      return true;
    } else {
      hold_ = Limit::cpus;
    }
    --budget_;
    return false;
  }

  void note_next_rank() override { is_first_in_line_ = hold_ != Limit::cpus; }

  bool has_given_up() const override {
    return is_cut_short() || (!is_first_in_line_ && !scheduler_.cpu_limiter_.may_allow_any_to_overtake());
  }

  bool is_cut_short() const { return budget_ == 0; }
  bool is_first_in_line() const { return is_first_in_line_; }
  Limit hold() const { return hold_; }

 private:
  const Scheduler& scheduler_;
  std::size_t budget_;
  bool is_first_in_line_ = true;
  Limit hold_ = Limit::none;
};

ClassQueue* Scheduler::queue_owed_by(Constraint& minimum) {
  // Queues that share a minimum are still served by share. That matters when their minimum equals their maximum,
  // because then every task starts through this function.
  ClassQueue* best = nullptr;
  std::size_t seen = 0;
  for (ClassQueue& queue : minimum.waiting_queues) {
    if (is_full(queue.manager->settings.max_threads)) continue;
    if (best == nullptr || (queue.manager->settings.max_threads == best->manager->settings.max_threads &&
                            std::pair(tree_.virtual_time_of(queue), queue.serial) <
                                std::pair(tree_.virtual_time_of(*best), best->serial))) {
      best = &queue;
    }
    if (++seen == queues_per_search) break;
  }
  return best;
}

Scheduler::Turn Scheduler::next_turn() {
  if (waiting_ == 0) return {};
  for (Constraint& minimum : unmet_minimums_) {
    if (ClassQueue* queue = queue_owed_by(minimum)) return {.queue = queue, .is_owed = true};
  }

  search_cut_short_ = false;
  if (tree_.root().children.empty()) {
    last_hold_ = Limit::none;
  } else if (threads_.is_full()) {
    last_hold_ = Limit::ceiling;
  } else if (!cpu_limiter_.may_allow_any()) {
    last_hold_ = Limit::cpus;
  } else {
    StartFilter search{*this, search_thoroughly_ ? std::numeric_limits<std::size_t>::max() : queues_per_search};
    if (ShareNode* queue = tree_.find(search)) {
      return {.queue = static_cast<ClassQueue*>(queue), .is_first_in_line = search.is_first_in_line()};
    }
    last_hold_ = search.hold();
    search_cut_short_ = search.is_cut_short();
  }
  held_through_ = last_hold_ != Limit::none ? serial_ : 0;
  search_thoroughly_ = false;
  return {};
}

std::optional<CostClass> Scheduler::next_cost_class() {
  const Turn turn = next_turn();
  if (turn.queue == nullptr) return std::nullopt;
  return task_for(turn).entry.queue->component->cost.cost_class();
}

Run* Scheduler::start(ThreadId thread, Refusals& refused, std::optional<CostClass> only) {
  hand_over_displaced(refused);
  for (Turn turn = next_turn(); turn.queue != nullptr; turn = next_turn()) {
    Schedulable& task = task_for(turn);
    if (only && task.entry.queue->component->cost.cost_class() != *only) break;
    if (Run* run = begin(task, *turn.queue, thread, true, refused)) return run;
  }
  return nullptr;
}

bool Scheduler::waiter_should_run(const Schedulable& task, Run* outer) const {
  const WorkManagerState& manager = *task.entry.queue->manager;
  const ConstraintRef& maximum = manager.settings.max_threads;
  const bool lacks_key_thread = is_held_by_its_key(task);
  if (lacks_key_thread && !has_thread_of(task.entry.key_queue->key, outer)) return false;
  if (is_full(maximum)) return slot_owner_for(manager, outer) != nullptr;
  if (lacks_key_thread) return true;
  if (is_unmet(manager.settings.min_threads) && !shortage_) return false;
  return !may_take_thread(manager);
}

Run* Scheduler::start_for_waiter(Schedulable& task, Run* outer, ThreadId thread, Refusals& refused) {
  Run* slot_owner = slot_owner_for(*task.entry.queue->manager, outer);
  Run* run = begin(task, *task.entry.queue, thread, false, refused);
  if (run == nullptr) return nullptr;
  run->outer = outer;
  run->slot_owner = slot_owner;
  if (slot_owner != nullptr) set_slot_held(*slot_owner, false);
  if (run->key != nullptr && has_thread_of(run->key, outer)) {
    count_key_thread(*run, -1);
    run->has_key_thread = false;
  }
  return run;
}

/// `turn` is the queue whose turn the task takes. Without share-by, that is the task's own.
Run* Scheduler::begin(Schedulable& task, ClassQueue& turn, ThreadId thread, bool on_own_thread, Refusals& refused) {
  if (const auto refusal = reason_to_drop(task)) {
    drop(task, *refusal, refused);
    return nullptr;
  }

  ClassQueue& queue = *task.entry.queue;
  task.began.store(now_, std::memory_order_relaxed);
  Run& run = runs_.add({.task = &task,
                        .queue = &queue,
                        .class_node = turn.parent,
                        .serial = task.entry.serial,
                        .thread = thread,
                        .started = now_,
                        .last_runnable = now_,
                        .demand = Demand::expected_of(queue.component->cost),
                        .measure = queue.component->cost.take_measurement(),
                        .on_own_thread = on_own_thread});

  note_wait(task);
  if (LeaseBound& bound = queue.component->lease_bound; task.is_request) {
    const Duration longest_wait = bound.is_full() ? bound.source().longest_wait.load() : Duration{};
    run.has_used_up_lease_wait = longest_wait > Duration{} && now_ - task.entry.since >= longest_wait &&
                                 task.held_by.limit == Limit::data_source;
    run.counts_for_lease_bound = true;
    ++bound.running;
    if (bound.holds({})) bound.held_through = serial_;
  }

  tree_.raise_min_virtual_times(turn);
  if (on_own_thread && task.entry.key_queue != nullptr) {
    queue.manager->keys->note_turn(*task.entry.key_queue->key, queue.request_class->share(), now_);
  }
  cpu_limiter_.note_start(*queue.component, now_);
  if (on_own_thread) queue.manager->version->threads.take();
  count_running(run, 1);
  dequeue(task);

  // Minimums are served round-robin, and so are the queues of one minimum.
  if (Constraint* minimum = queue.manager->settings.min_threads.get()) {
    if (turn.minimum_hook.linked) minimum->waiting_queues.move_to_back(turn);
    if (minimum->unmet_hook.linked) unmet_minimums_.move_to_back(*minimum);
  }

  queue.manager->counters.count_wait(task.queue_wait);
  return &run;
}

}  // namespace reeve::scheduler
