#include "server/rehearsal/replay.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <stdexcept>
#include <unordered_map>

#include <fmt/format.h>

#include "server/deployment/dispatch/limit_linker.hpp"
#include "server/rehearsal/replayed_task.hpp"
#include "server/rehearsal/setup.hpp"

namespace reeve::rehearsal {
namespace {

using namespace std::chrono_literals;
using scheduler::KeySource;
using scheduler::TaskRecord;

/// A replay ends when no task has arrived or ended for this long, which is longer than any task can have run.
constexpr Duration longest_stall = 3h;
/// These two bound the time and the memory that any recording can take.
constexpr std::uint64_t most_events = 2'000'000'000;
constexpr std::size_t most_tasks_at_once = 2'000'000;

std::span<const descriptors::ResolvedCase> cases_of(const descriptors::ResolvedWorkManager& manager) {
  return manager.request_class ? manager.request_class->cases : std::span<const descriptors::ResolvedCase>{};
}

/// A caller who has signed in, and to whom the work manager gives the request class of that name.
CallerRef caller_for(const descriptors::ResolvedWorkManager& manager, const std::string& request_class) {
  for (const descriptors::ResolvedCase& each : cases_of(manager)) {
    if (each.request_class.id.name != request_class || each.user == "anonymous" || each.group == "anonymous") continue;
    return std::make_shared<const Caller>(Caller{each.user.empty() ? "(recorded)" : each.user, {each.group}});
  }
  return std::make_shared<const Caller>(Caller{"(recorded)"});
}

/// Whether it is known which of the tasks that ran under `before` the case would match.
bool can_be_matched(const descriptors::ResolvedCase& wanted, const descriptors::ResolvedWorkManager& before) {
  const std::string& name = wanted.user.empty() ? wanted.group : wanted.user;
  return name == "anonymous" || name == "everyone" || name == "users" ||
         std::ranges::any_of(cases_of(before), [&](const descriptors::ResolvedCase& each) {
           return each.user == wanted.user && each.group == wanted.group;
         });
}

/// How the tasks of one origin are submitted and counted.
struct Destination {
  ManagerName name;
  scheduler::WorkManagerState* manager = nullptr;
  CallerRef caller;  ///< for those that had one
  std::optional<KeySource::Kind> key;
  bool has_capacity = false;
  Figures* figures = nullptr;
  Summary recorded;
};

class Replay final : public TaskSurroundings {
 public:
  Replay(const Traffic& traffic, const Setup& setup, double load)
      : traffic_(traffic),
        load_(load),
        pool_({.max_threads = setup.max_threads, .shared_capacity = setup.shared_capacity}, setup.cpus,
              start_of(traffic)) {
    const ResolvedSetup as_recorded{traffic.recording().setup};
    const ResolvedSetup as_rehearsed{setup};
    for (const Origin& origin : traffic.recording().origins) {
      const descriptors::ResolvedWorkManager* before = as_recorded.work_manager_of(origin);
      const descriptors::ResolvedWorkManager* now = as_rehearsed.work_manager_of(origin);
      if (origin.is_declared && (before == nullptr || now == nullptr)) {
        throw std::runtime_error{
            fmt::format("{} of {} would not run under a work manager, which is all that a rehearsal models",
                        origin.component, origin.application)};
      }
      destinations_.push_back(origin.is_declared ? destination_for(origin, *before, *now) : Destination{});
    }
    for (const std::string& name : traffic.recording().data_sources) {
      const Setup::DataSource* source = descriptors::find_named(setup.data_sources, name);
      sources_.push_back(source != nullptr ? std::make_unique<ReplayedSource>(pool_, *source) : nullptr);
      if (source == nullptr)
        warnings_.insert(fmt::format("There is no data source {} now, so nothing waits for it.", name));
    }
  }

  ReplayResult run() {
    for (const Traffic::Arrival& each : traffic_.backlog()) {
      pool_.at(std::min(each.task->arrival + each.task->wait, traffic_.began()),
               [this, &each] { submit(each, nullptr, false); });
    }
    std::uint64_t events = 0;
    const auto run_until = [&](const auto& deadline) {
      while (pool_.step(deadline())) {
        if (++events > most_events || tasks_.size() > most_tasks_at_once)
          throw std::runtime_error{"the rehearsal is too large"};
      }
    };
    const std::span arrivals = traffic_.arrivals();
    for (std::size_t next = 0; !arrivals.empty(); ++next) {
      const Traffic::Arrival& arrival = arrivals[next % arrivals.size()];
      const auto laps = static_cast<std::int64_t>(next / arrivals.size());
      const double at_recorded_pace = to_seconds(laps * traffic_.length() + (arrival.task->arrival - traffic_.began()));
      if (at_recorded_pace > load_ * to_seconds(traffic_.length()) - 1e-7) break;  // arrivals are whole microseconds
      run_until([&] { return traffic_.began() + from_seconds(at_recorded_pace / load_); });
      pool_.at(pool_.now(), [this, &arrival] { submit(arrival, nullptr, true); });
    }
    last_end_ = pool_.now();
    run_until([this] { return tasks_.empty() ? pool_.now() : last_end_ + longest_stall; });
    return result();
  }

  scheduler::SimulatedPool& pool() override { return pool_; }
  const Traffic& traffic() const override { return traffic_; }

  ReplayedSource* source_of(const TaskRecord& task) override {
    return task.data_source > 0 ? sources_.at(task.data_source - 1).get() : nullptr;
  }

  std::shared_ptr<ReplayedTask> schedule(const Traffic::Arrival& arrival, ReplayedTask& waiter) override {
    return submit(arrival, &waiter, waiter.is_counted);
  }

  void note_lease_failure(const ReplayedTask& task) override { lease_failures_ += task.is_counted ? 1 : 0; }

  void note_end(ReplayedTask& task, const TaskRecord& outcome) override {
    last_end_ = pool_.now();
    if (task.is_counted) {
      const Destination& destination = destinations_[outcome.origin];
      destination.figures->add(outcome);
      note_trouble(destination, outcome);
    }
    tasks_.erase(&task);
  }

 private:
  /// A task that was running when the period began starts when it did then.
  static TimePoint start_of(const Traffic& traffic) {
    return traffic.backlog().empty() ? traffic.began() : traffic.backlog().front().task->arrival;
  }

  Destination destination_for(const Origin& origin, const descriptors::ResolvedWorkManager& before,
                              const descriptors::ResolvedWorkManager& now) {
    const ManagerName name{origin.application, now.id.name};
    Destination destination{.name = name,
                            .manager = &instance_of(now, origin.application),
                            .caller = caller_for(before, origin.request_class),
                            .has_capacity = now.capacity.has_value(),
                            .figures = &figures_.of(name, origin.component)};
    warn_of_change(origin, before, now);
    const auto recorded = traffic_.recorded().find({origin.application, origin.work_manager});
    if (recorded != traffic_.recorded().end() && recorded->second.components.contains(origin.component)) {
      destination.recorded = recorded->second.components.at(origin.component);
    }
    if (!now.options.share_by) return destination;
    const KeySource source = deployment::key_source_of(*now.options.share_by);
    const bool is_known = source.kind != KeySource::Kind::header ||
                          (before.options.share_by && deployment::key_source_of(*before.options.share_by) == source);
    if (is_known) {
      destination.key = source.kind;
    } else {
      warnings_.insert(
          fmt::format("The header {} was not recorded, so all of {}'s tasks have one key. It is recorded only "
                      "while a work manager shares by it.",
                      now.options.share_by->header, now.id.name));
    }
    return destination;
  }

  void warn_of_change(const Origin& origin, const descriptors::ResolvedWorkManager& before,
                      const descriptors::ResolvedWorkManager& now) {
    if (before.id.name != now.id.name) {
      warnings_.insert(fmt::format("Tasks of {} move from {} to {}.", origin.application, before.id.name, now.id.name));
    }
    for (const descriptors::ResolvedCase& each : cases_of(now)) {
      if (can_be_matched(each, before)) continue;
      warnings_.insert(fmt::format("Users and groups are not recorded, so {}'s new case for {} matches no task here.",
                                   now.id.name, each.user.empty() ? each.group : each.user));
    }
  }

  scheduler::WorkManagerState& instance_of(const descriptors::ResolvedWorkManager& manager,
                                           const std::string& application) {
    scheduler::WorkManagerState*& instance = instances_[{application, manager.id}];
    if (instance != nullptr) return *instance;
    scheduler::WorkManagerSettings settings = linker_.link(manager, deployment::Existing::keep);
    if (settings.share_by) settings.share_by->source = {};  // every key is given to its task as text
    instance = &pool_.scheduler().add_work_manager(manager.id.name, {application, 1}, std::move(settings));
    return *instance;
  }

  std::shared_ptr<ReplayedTask> submit(const Traffic::Arrival& arrival, ReplayedTask* waiter, bool is_counted) {
    const Destination& destination = destinations_[arrival.task->origin];
    auto task = std::make_shared<ReplayedTask>(*this, arrival, waiter, is_counted);
    task->component = destination.figures;  // there is one for each component
    if (arrival.task->key(KeySource::Kind::user) != 0) task->set_context({.caller = destination.caller});
    if (arrival.task->is_deferred && destination.has_capacity) {
      warnings_.insert("Deferred replies hold capacity until they are answered. That is not rehearsed, so " +
                       destination.name.work_manager + " would refuse more.");
    }
    if (destination.key) task->share_key = std::to_string(arrival.task->key(*destination.key));
    tasks_.emplace(task.get(), task);
    task->submit_to(*destination.manager);
    return task;
  }

  void note_trouble(const Destination& destination, const TaskRecord& outcome) {
    const Duration after = outcome.arrival - traffic_.began();
    const double waited_ms = to_milliseconds(Duration{outcome.wait} + outcome.lease_wait);
    const Summary& recorded = destination.recorded;
    const bool is_trouble =
        outcome.refusal ? recorded.refused == 0 : waited_ms > std::max(50.0, 2 * recorded.p99_response_ms);
    if (!is_trouble || (first_trouble_ && first_trouble_->after <= after)) return;
    first_trouble_ = {destination.name, traffic_.recording().origins[outcome.origin].component, after,
                      outcome.refusal.has_value(), limit_that_bound(outcome)};
  }

  ReplayResult result() {
    if (lease_failures_ > 0) {
      warnings_.insert(
          fmt::format("{} tasks got no database connection in time. They count as completed, but would have failed.",
                      lease_failures_));
    }
    if (!tasks_.empty()) {
      warnings_.insert(
          fmt::format("{} tasks never ended, as happens in a deadlock. They are not in the figures.", tasks_.size()));
    }
    return {figures_.summaries(), first_trouble_, {warnings_.begin(), warnings_.end()}};
  }

  const Traffic& traffic_;
  const double load_;
  scheduler::SimulatedPool pool_;
  deployment::LimitLinker<scheduler::Scheduler> linker_{pool_.scheduler()};
  std::map<std::pair<std::string, descriptors::Identity>, scheduler::WorkManagerState*> instances_;
  std::vector<std::unique_ptr<ReplayedSource>> sources_;                          ///< as in the recording
  std::vector<Destination> destinations_;                                         ///< one for each origin
  std::unordered_map<const ReplayedTask*, std::shared_ptr<ReplayedTask>> tasks_;  ///< those that have not ended

  FigureTable figures_;
  std::optional<FirstTrouble> first_trouble_;
  std::set<std::string> warnings_;
  std::uint64_t lease_failures_ = 0;
  TimePoint last_end_;
};

}  // namespace

ReplayResult replay(const Traffic& traffic, const Setup& setup, double load) {
  if (static_cast<double>(traffic.recording().tasks.size()) * load > Recording::most_tasks) {
    throw std::runtime_error{fmt::format("at that load there would be more than {} tasks", Recording::most_tasks)};
  }
  return Replay{traffic, setup, load}.run();
}

}  // namespace reeve::rehearsal
