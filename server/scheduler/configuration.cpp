#include <algorithm>
#include <utility>

#include "server/scheduler/scheduler.hpp"
#include "server/support/errors.hpp"

namespace reeve::scheduler {
namespace {

/// A smaller shared capacity has too few places to keep any back, and is first come, first served.
constexpr std::size_t least_capacity_to_share = 20;

bool is_of_kind(const ConstraintRef& constraint, ConstraintKind kind) {
  return !constraint || constraint->kind == kind;
}

void check_kinds(const WorkManagerSettings& settings) {
  REEVE_INVARIANT(is_of_kind(settings.min_threads, ConstraintKind::min_threads) &&
                  is_of_kind(settings.max_threads, ConstraintKind::max_threads) &&
                  is_of_kind(settings.capacity, ConstraintKind::capacity));
}

bool names_class(const WorkManagerState& manager, const RequestClass& request_class) {
  const RequestClass* named = manager.settings.request_class.get();
  if (named == nullptr) return false;
  if (named == &request_class) return true;
  const auto* context = std::get_if<ContextClass>(&named->settings);
  return context != nullptr && std::ranges::any_of(context->cases, [&](const ContextCase& entry) {
           return entry.request_class.get() == &request_class;
         });
}

RequestClass* choose_by_context(const ContextClass& context, const Caller* caller) {
  RequestClass* by_group = nullptr;
  for (const ContextCase& entry : context.cases) {
    RequestClass* chosen = entry.request_class.get();
    if (chosen == nullptr || std::holds_alternative<ContextClass>(chosen->settings)) continue;
    if (!entry.user.empty() && is_user(caller, entry.user)) return chosen;
    if (by_group == nullptr && !entry.group.empty() && is_in_group(caller, entry.group)) by_group = chosen;
  }
  return by_group;
}

}  // namespace

RequestClass* class_for(const WorkManagerState& manager, const Caller* caller) {
  RequestClass* named = manager.settings.request_class.get();
  const auto* context = named != nullptr ? std::get_if<ContextClass>(&named->settings) : nullptr;
  return context != nullptr ? choose_by_context(*context, caller) : named;
}

int share_for(const WorkManagerState& manager, const Caller* caller) {
  const RequestClass* request_class = class_for(manager, caller);
  return request_class != nullptr ? request_class->share() : default_share;
}

Scheduler::Scheduler(const PoolSettings& settings, double cpus, TaskLog* log) {
  change(settings);
  set_cpus(cpus);
  log_ = log;
}

void Scheduler::advance(TimePoint now) {
  now_ = std::max(now_, now);
  tree_.advance(now_, cpu_limiter_.cpus());
}

RequestClassRef Scheduler::make_class(std::string name, std::string application, ClassSettings settings) {
  auto made =
      std::make_shared<RequestClass>(RequestClass{std::move(name), std::move(application), std::move(settings)});
  classes_.add(made);
  return made;
}

ConstraintRef Scheduler::make_constraint(ConstraintKind kind, std::string name, std::string application,
                                         const ConstraintSettings& settings) {
  auto made = std::make_shared<Constraint>();
  made->kind = kind;
  made->name = std::move(name);
  made->application = std::move(application);
  made->node.parent = &tree_.root();
  set_count(*made, settings);
  if (settings.is_declared) constraints_.add(made);
  return made;
}

WorkManagerState& Scheduler::add_work_manager(std::string name, const accounts::Owner& owner,
                                              WorkManagerSettings settings, void* executor) {
  check_kinds(settings);
  WorkManagerState& manager = managers_.emplace_back();
  manager.name = std::move(name);
  manager.version = &versions_.try_emplace(owner, owner, threads_, shared_capacity_).first->second;
  ++manager.version->managers;
  manager.version->set_has_floors(true);
  manager.executor = executor;
  manager.settings = std::move(settings);
  attach_key_table(manager);
  if (manager.settings.is_essential && !manager.settings.min_threads) {
    // It is not added to constraints_, since the operator has not declared it.
    manager.settings.min_threads = std::make_shared<Constraint>();
    manager.settings.min_threads->kind = ConstraintKind::min_threads;
    manager.settings.min_threads->count = 1;
  }
  return manager;
}

void Scheduler::remove_work_manager(WorkManagerState& manager) {
  REEVE_INVARIANT(manager.counters.pending == 0 && manager.counters.executing == 0 && manager.deferred.empty());
  drop_queues(manager);
  if (--manager.version->managers == 0) versions_.erase(versions_.find(manager.version->owner));
  managers_.erase(std::ranges::find_if(managers_, [&](const WorkManagerState& other) { return &other == &manager; }));
}

ShareGroup& Scheduler::group_of(const WorkManagerState& manager) {
  return manager.settings.max_threads ? manager.settings.max_threads->group : root_;
}

ClassQueue& Scheduler::queue_for(WorkManagerState& manager, const Schedulable& task) {
  RequestClass* request_class = class_for(manager, task.context().caller.get());
  if (request_class == nullptr) request_class = &manager.own_class;
  ComponentState& component = manager.components[task.component];
  for (const auto& queue : component.queues) {
    if (queue->request_class == request_class) return *queue;
  }

  ShareGroup& group = group_of(manager);
  ClassNode& class_node = group.class_nodes[request_class];
  if (class_node.queues++ == 0) {
    class_node.node.parent = request_class->goal() > Duration::zero() ? &group.goals : &group.node;
    class_node.node.share = request_class->share();
    class_node.node.tolerable_wait = request_class->tolerable_wait();
  }
  ClassQueue& queue = *component.queues.emplace_back(std::make_unique<ClassQueue>());
  queue.parent = &class_node.node;
  queue.manager = &manager;
  queue.component = &component;
  queue.request_class = request_class;
  queue.origin = origin_of(queue, task);
  if (!manager.settings.is_essential) queue.waiting_at_share = &waiting_by_share_[request_class->share()];
  return queue;
}

void Scheduler::drop_queues(WorkManagerState& manager) {
  for (Run& run : runs_) run.delayed_by = nullptr;  // it may point to a node that is about to go
  auto& class_nodes = group_of(manager).class_nodes;
  for (auto& [key, component] : manager.components) {
    for (const auto& queue : component.queues) {
      if (--class_nodes.at(queue->request_class).queues == 0) class_nodes.erase(queue->request_class);
    }
    component.queues.clear();
  }
}

/// Takes the tasks of `managers` out of every queue and count, makes the change, and puts them back under the new
/// settings. So no other code has to cope with settings that change while a task is counted under them.
template <typename Change>
void Scheduler::change_with_work_removed(const std::vector<WorkManagerState*>& managers, Change change) {
  std::vector<std::pair<WorkManagerState*, Schedulable*>> waiting;
  std::vector<std::pair<WorkManagerState*, Run*>> running;
  for (WorkManagerState* manager : managers) {
    for (auto& [key, component] : manager->components) {
      for (const auto& queue : component.queues) {
        for (Schedulable& task : queue->tasks) waiting.emplace_back(manager, &task);
      }
    }
    for (Run& run : runs_) {
      if (run.queue->manager == manager) running.emplace_back(manager, &run);
    }
  }
  std::ranges::sort(waiting, {}, [](const auto& entry) { return entry.second->entry.serial; });

  for (const auto& [manager, task] : waiting) dequeue(*task);
  for (const auto& [manager, run] : running) count_running(*run, -1);
  for (WorkManagerState* manager : managers) {
    for (HeldPlace& place : manager->deferred) count_deferred(*manager, place, -1);
    drop_queues(*manager);
  }
  change();
  for (WorkManagerState* manager : managers) {
    for (HeldPlace& place : manager->deferred) count_deferred(*manager, place, 1);
  }
  for (const auto& [manager, run] : running) {
    run->queue = &queue_for(*manager, *run->task);
    run->class_node = run->queue->parent;
    count_running(*run, 1);
  }
  for (const auto& [manager, task] : waiting) enqueue(queue_for(*manager, *task), *task);
}

void Scheduler::change(const RequestClassRef& changed, ClassSettings settings) {
  RequestClass& request_class = *changed;
  // A deployment or a reload sets every class again, mostly to what it was. That should not cost the search below.
  if (request_class.settings == settings) return;
  note_change();
  std::vector<WorkManagerState*> affected;
  for (WorkManagerState& manager : managers_) {
    if (names_class(manager, request_class)) affected.push_back(&manager);
  }
  change_with_work_removed(affected, [&] { request_class.settings = std::move(settings); });
}

void Scheduler::change(WorkManagerState& manager, WorkManagerSettings settings) {
  check_kinds(settings);
  REEVE_INVARIANT(!settings.is_essential && !manager.settings.is_essential);
  if (settings == manager.settings) return;
  note_change();
  change_with_work_removed({&manager}, [&] {
    manager.settings = std::move(settings);
    attach_key_table(manager);
  });
}

void Scheduler::change(const ConstraintRef& constraint, const ConstraintSettings& settings) {
  if (constraint->count != settings.count.value_or(0) || constraint->queue_size != settings.queue_size) note_change();
  set_count(*constraint, settings);
}

void Scheduler::set_count(Constraint& constraint, const ConstraintSettings& settings) {
  constraint.count = settings.count.value_or(0);
  constraint.queue_size = settings.queue_size;
  constraint.node.limit = constraint.count;
  update_constraint(constraint);
}

void Scheduler::update_constraint(Constraint& constraint) {
  if (constraint.kind == ConstraintKind::max_threads) {
    tree_.set_full(constraint.node, constraint.count > 0 && constraint.running >= constraint.count);
  } else if (constraint.kind == ConstraintKind::min_threads) {
    unmet_minimums_.include(constraint, constraint.running < constraint.count && !constraint.waiting_queues.empty());
  }
}

void Scheduler::change(const PoolSettings& settings) {
  if (settings.max_threads != settings_.max_threads || settings.shared_capacity != settings_.shared_capacity)
    note_change();
  settings_ = settings;
  settings_.max_threads = std::max<std::size_t>(settings.max_threads, 1);
  settings_.min_threads = std::min(settings.min_threads, settings_.max_threads);
  shared_capacity_.set_total(settings.shared_capacity);
  shared_capacity_.set_shared(settings.shared_capacity >= least_capacity_to_share);
  update_ceiling();
}

void Scheduler::set_shortage(std::optional<Shortage> shortage) {
  shortage_ = shortage;
  update_ceiling();
}

std::size_t Scheduler::ceiling() const {
  if (!shortage_) return settings_.max_threads;
  const std::size_t usable = shortage_->threads - std::min(orphaned_threads_, shortage_->threads);
  return std::clamp<std::size_t>(usable, 1, settings_.max_threads);
}

void Scheduler::update_ceiling() {
  tree_.root().limit = ceiling();
  threads_.set_total(ceiling());
}

}  // namespace reeve::scheduler
