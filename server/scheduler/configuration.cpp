#include <algorithm>
#include <utility>

#include "server/scheduler/scheduler.hpp"
#include "server/support/errors.hpp"

namespace reeve::scheduler {
namespace {

/// Forgets the dead only when the vector would otherwise grow, so that adding stays cheap.
template <typename T>
void keep_track_of(const std::shared_ptr<T>& item, std::vector<std::weak_ptr<T>>& all) {
  if (all.size() == all.capacity()) std::erase_if(all, [](const auto& known) { return known.expired(); });
  all.push_back(item);
}

bool is_of_kind(const ConstraintRef& constraint, ConstraintKind kind) {
  return !constraint || constraint->kind == kind;
}

void check_kinds(const WorkManagerSettings& settings) {
  REEVE_INVARIANT(is_of_kind(settings.min_threads, ConstraintKind::min_threads) &&
                  is_of_kind(settings.max_threads, ConstraintKind::max_threads) &&
                  is_of_kind(settings.capacity, ConstraintKind::capacity));
}

bool names_class(const Queue& queue, const RequestClass& request_class) {
  const RequestClass* named = queue.settings.request_class.get();
  if (named == nullptr) return false;
  if (named == &request_class) return true;
  const auto* context = std::get_if<Context>(&named->settings);
  return context != nullptr && std::ranges::any_of(context->cases, [&](const ContextCase& entry) {
           return entry.request_class.get() == &request_class;
         });
}

bool is_alike(const FairShare& left, const FairShare& right) { return left.share == right.share; }
bool is_alike(const ResponseTime& left, const ResponseTime& right) { return left.goal == right.goal; }
bool is_alike(const auto& /*left*/, const auto& /*right*/) { return false; }

RequestClass* choose_by_context(const Context& context, const Caller* caller) {
  RequestClass* by_group = nullptr;
  for (const ContextCase& entry : context.cases) {
    RequestClass* chosen = entry.request_class.get();
    if (chosen == nullptr || std::holds_alternative<Context>(chosen->settings)) continue;
    if (!entry.user.empty() && is_user(caller, entry.user)) return chosen;
    if (by_group == nullptr && !entry.group.empty() && is_in_group(caller, entry.group)) by_group = chosen;
  }
  return by_group;
}

}  // namespace

RequestClass* class_for(const Queue& queue, const Caller* caller) {
  RequestClass* named = queue.settings.request_class.get();
  const auto* context = named != nullptr ? std::get_if<Context>(&named->settings) : nullptr;
  return context != nullptr ? choose_by_context(*context, caller) : named;
}

Scheduler::Scheduler(const PoolSettings& settings, double cpus) {
  change(settings);
  set_cpus(cpus);
}

void Scheduler::advance(TimePoint now) {
  now_ = std::max(now_, now);
  tree_.advance(now_, gate_.cpus());
}

RequestClassRef Scheduler::make_class(std::string name, std::string application, ClassSettings settings) {
  auto made =
      std::make_shared<RequestClass>(RequestClass{std::move(name), std::move(application), std::move(settings)});
  keep_track_of(made, classes_);
  return made;
}

ConstraintRef Scheduler::make_constraint(ConstraintKind kind, std::string name, std::string application,
                                         const ConstraintSettings& settings) {
  auto made = std::make_shared<Constraint>();
  made->kind = kind;
  made->name = std::move(name);
  made->application = std::move(application);
  made->node.parent = &tree_.root();
  change(*made, settings);
  keep_track_of(made, constraints_);
  return made;
}

Queue& Scheduler::add_queue(std::string name, std::string application, WorkManagerSettings settings, void* owner) {
  check_kinds(settings);
  Queue& queue = queues_.emplace_back();
  queue.name = std::move(name);
  queue.application = &applications_[application];
  ++queue.application->queues;
  queue.application_name = std::move(application);
  queue.owner = owner;
  queue.settings = std::move(settings);
  return queue;
}

void Scheduler::remove_queue(Queue& queue) {
  REEVE_INVARIANT(queue.counters.pending == 0 && queue.counters.executing == 0);
  drop_lanes(queue);
  if (--queue.application->queues == 0) applications_.erase(queue.application_name);
  queues_.erase(std::ranges::find_if(queues_, [&](const Queue& other) { return &other == &queue; }));
}

Group& Scheduler::group_of(const Queue& queue) {
  return queue.settings.max_threads ? queue.settings.max_threads->group : root_;
}

Lane& Scheduler::lane_for(Queue& queue, const Request& request) {
  RequestClass* request_class = class_for(queue, request.caller.get());
  if (request_class == nullptr) request_class = &queue.own_class;
  Route& route = queue.routes[request.component];
  for (const auto& lane : route.lanes) {
    if (lane->request_class == request_class) return *lane;
  }

  Group& group = group_of(queue);
  Account& account = group.accounts[request_class];
  if (account.lanes++ == 0) {
    account.node.parent = request_class->goal() > Duration::zero() ? &group.goals : &group.node;
    account.node.share = request_class->share();
    account.node.tolerable_wait = request_class->tolerable_wait();
  }
  Lane& lane = *route.lanes.emplace_back(std::make_unique<Lane>());
  lane.parent = &account.node;
  lane.queue = &queue;
  lane.route = &route;
  lane.request_class = request_class;
  if (!queue.settings.exempt_from_shared_capacity) lane.waiting_at_share = &waiting_by_share_[request_class->share()];
  return lane;
}

void Scheduler::drop_lanes(Queue& queue) {
  auto& accounts = group_of(queue).accounts;
  for (auto& [component, route] : queue.routes) {
    for (const auto& lane : route.lanes) {
      if (--accounts.at(lane->request_class).lanes == 0) accounts.erase(lane->request_class);
    }
    route.lanes.clear();
  }
}

/// Takes all the work of `queues` off the books, makes the change, and enters the work again as if it had always been
/// so. No other code need then cope with settings that change under it.
template <typename Change>
void Scheduler::refile(const std::vector<Queue*>& queues, Change change) {
  std::vector<std::pair<Queue*, Request*>> waiting;
  std::vector<std::pair<Queue*, Run*>> running;
  for (Queue* queue : queues) {
    for (auto& [component, route] : queue->routes) {
      for (const auto& lane : route.lanes) {
        for (Request& request : lane->requests) waiting.emplace_back(queue, &request);
      }
    }
    for (Run& run : runs_) {
      if (run.lane->queue == queue) running.emplace_back(queue, &run);
    }
  }
  std::ranges::sort(waiting, {}, [](const auto& entry) { return entry.second->place.serial; });

  for (const auto& [queue, request] : waiting) dequeue(*request);
  for (const auto& [queue, run] : running) count_running(*run, -1);
  for (Queue* queue : queues) drop_lanes(*queue);
  change();
  for (const auto& [queue, run] : running) {
    run->lane = &lane_for(*queue, *run->request);
    count_running(*run, 1);
  }
  for (const auto& [queue, request] : waiting) enqueue(lane_for(*queue, *request), *request);
}

void Scheduler::change(RequestClass& request_class, ClassSettings settings) {
  // A deployment or reload says every class again, and the search below is over all queues.
  const auto alike = [](const auto& left, const auto& right) { return is_alike(left, right); };
  if (std::visit(alike, request_class.settings, settings)) return;
  std::vector<Queue*> affected;
  for (Queue& queue : queues_) {
    if (names_class(queue, request_class)) affected.push_back(&queue);
  }
  refile(affected, [&] { request_class.settings = std::move(settings); });
}

void Scheduler::change(Queue& queue, WorkManagerSettings settings) {
  check_kinds(settings);
  if (settings != queue.settings) refile({&queue}, [&] { queue.settings = std::move(settings); });
}

void Scheduler::change(Constraint& constraint, const ConstraintSettings& settings) {
  constraint.count = settings.count.value_or(0);
  constraint.queue_size = settings.queue_size;
  constraint.node.limit = constraint.count;
  review(constraint);
}

void Scheduler::review(Constraint& constraint) {
  if (constraint.kind == ConstraintKind::max_threads) {
    tree_.set_full(constraint.node, constraint.count > 0 && constraint.running >= constraint.count);
  } else if (constraint.kind == ConstraintKind::min_threads) {
    unmet_minimums_.include(constraint, constraint.running < constraint.count && !constraint.waiting_lanes.empty());
  }
}

void Scheduler::change(const PoolSettings& settings) {
  settings_ = settings;
  settings_.max_threads = std::max<std::size_t>(settings.max_threads, 1);
  settings_.min_threads = std::min(settings.min_threads, settings_.max_threads);
  tree_.root().limit = ceiling();
}

void Scheduler::set_shortage(std::optional<Shortage> shortage) {
  shortage_ = shortage;
  tree_.root().limit = ceiling();
}

}  // namespace reeve::scheduler
