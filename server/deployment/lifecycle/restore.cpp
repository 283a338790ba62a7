#include "server/deployment/lifecycle/restore.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "descriptors/text.hpp"
#include "server/deployment/lifecycle/app_deployments.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"

namespace reeve::deployment {
namespace {

/// A start that takes longer than this is slow.
constexpr std::chrono::seconds ordinary_start{1};
/// How long a slow start keeps the applications of a later deployment-order waiting.
constexpr std::chrono::seconds wait_for_slow_start{5};

constexpr std::chrono::seconds first_retry_pause{1};
constexpr std::chrono::seconds longest_retry_pause{30};

/// An application that waits for its turn to start. It is locked from the beginning, so that it shows as `starting`.
struct PendingStart {
  PendingStart(LifeCycle& life_cycle, const std::string& name, std::string why_not_deploy)
      : lock(life_cycle.lock(name, ApplicationState::starting)), refusal(std::move(why_not_deploy)) {}

  const DeploymentLock lock;
  const std::string refusal;  ///< why a changed source is not to be deployed; empty if it may be
};

/// The first attempt to start an application.
struct BegunStart {
  std::string name;
  std::shared_future<void> end;

  bool ends_by(TimePoint deadline) const { return end.wait_until(deadline) == std::future_status::ready; }
};

/// Runs `step`, and records its failure as the application's.
template <typename Step>
void attempt(LifeCycle& life_cycle, const DeploymentLock& lock, const Step& step) {
  descriptors::Diagnostics diagnostics;
  try {
    step(diagnostics);
    log_warnings(life_cycle, lock.name(), diagnostics);
  } catch (const std::exception& error) {
    if (lock.interruption().stop_requested() || first_cause(diagnostics, error) == lock.get().failure) {
      set_failure(lock, diagnostics, error);  // the operator knows, so it is no error for the log
    } else {
      record_failure(life_cycle, lock, diagnostics, error);
    }
  }
}

void start_application(LifeCycle& life_cycle, const DeploymentLock& lock, const std::string& refusal, StartRule rule) {
  const ConfigurationRef configuration = life_cycle.configuration();
  const auto* element = descriptors::find_named(configuration->domain.app_deployments, lock.name());
  if (element != nullptr && !is_up_to_date(lock.get().manifest, *element)) {
    attempt(life_cycle, lock, [&](descriptors::Diagnostics& diagnostics) {
      if (!refusal.empty()) throw std::runtime_error{refusal};
      const Manifest wanted = stage_element(life_cycle, lock, *element);
      if (!lock.get().manifest.current) life_cycle.reserve_names(lock, wanted);
      life_cycle.apply(lock, wanted, {}, diagnostics);
    });
    if (rule == StartRule::as_given) return;
  }
  // The stored version also starts when a changed source has failed.
  const Deployed stored = lock.get();
  if (!stored.manifest.current || !stored.manifest.started || stored.running) return;
  attempt(life_cycle, lock,
          [&](descriptors::Diagnostics& diagnostics) { life_cycle.apply(lock, stored.manifest, {}, diagnostics); });
}

/// Returns false once the application needs no further attempt: it runs, or the operator has stopped or removed it.
bool retry_if_failed(LifeCycle& life_cycle, const std::string& name, StartRule rule) {
  // Any command of the operator's may interrupt the holder of a lock that is taken for a restart.
  const auto lock = life_cycle.try_lock(name, ApplicationState::restarting);
  if (!lock) return true;
  if (lock->get().failure.empty()) return false;
  // If a start hook hangs, each further attempt would cost another thread.
  const std::vector<VersionRef> loaded = life_cycle.table().versions();
  if (std::ranges::find(loaded, name, &Version::name) == loaded.end()) start_application(life_cycle, *lock, {}, rule);
  return !lock->get().failure.empty();
}

/// The server cannot tell whether a cause will pass. A start hook may need a database that comes up much later.
void retry_until_started(LifeCycle& life_cycle, const std::string& name, StartRule rule) {
  for (auto pause = first_retry_pause;; pause = std::min(2 * pause, longest_retry_pause)) {
    if (life_cycle.wait_until_closed(Clock::now() + pause) || !retry_if_failed(life_cycle, name, rule)) return;
  }
}

class Restorer {
 public:
  Restorer(LifeCycle& life_cycle, threads::Workers& workers, PreviousCrash previous_crash, StartRule rule)
      : life_cycle_(life_cycle),
        starters_(thread_per_task(workers, "restore")),
        previous_crash_(std::move(previous_crash)),
        rule_(rule) {}

  /// Fills the table from the store, and removes the app-deployments that config.xml no longer has.
  void read_store() {
    life_cycle_.isolate(previous_crash_.to_isolate);
    life_cycle_.store().sweep_all();
    for (Manifest& manifest : life_cycle_.store().manifests()) {
      if (const auto reason = previous_crash_.not_to_start.extract(manifest.name)) {
        manifest.started = false;
        manifest.stopped_because = reason.mapped();
      }
      const bool is_first_server = previous_crash_.record.empty();
      if (rule_ == StartRule::as_given && is_first_server && manifest.from_config && !manifest.started) {
        manifest.started = true;
        manifest.stopped_because.clear();
        life_cycle_.store().commit(manifest);
      }
      life_cycle_.register_stored(life_cycle_.lock(manifest.name, ApplicationState::starting), manifest);
    }

    descriptors::Diagnostics diagnostics;
    const AppDeployments deployments{life_cycle_, life_cycle_.configuration()->domain, diagnostics};
    if (diagnostics.has_errors()) throw std::runtime_error{diagnostics.sorted().front().summary()};
    for (const std::string& name : deployments.leaving()) {
      const auto undeploy = [&life_cycle = life_cycle_, name] {
        descriptors::Diagnostics none;
        const DeploymentLock lock = life_cycle.lock(name, ApplicationState::undeploying);
        life_cycle.apply(lock, {.name = name}, {}, none);
        life_cycle.drop_state(name);
      };
      // Deleting very many sessions takes long, and goes on in the background.
      run_and_wait(starters_, "undeploying " + name, undeploy, Clock::now() + wait_for_slow_start);
    }
  }

  Starts start_all(const std::function<void()>& serve_early) {
    // Within one deployment-order, config.xml's applications come before those of the command line.
    std::map<int, Group> groups;
    const auto add = [&](int order, const std::string& name) {
      groups[order].push_back(std::make_shared<PendingStart>(life_cycle_, name, previous_crash_.not_to_deploy[name]));
    };
    const ConfigurationRef configuration = life_cycle_.configuration();
    for (const auto& element : configuration->domain.app_deployments) add(element.deployment_order, element.name);
    for (const Deployed& each : life_cycle_.table().all()) {
      const bool is_of_command_line = each.manifest.current && !each.manifest.from_config;
      if (is_of_command_line) add(descriptors::AppDeployment{}.deployment_order, each.manifest.name);
    }
    for (auto& [order, group] : groups) start_group(group, serve_early);
    return starts_;
  }

 private:
  using Group = std::vector<std::shared_ptr<PendingStart>>;

  void start_group(Group& group, const std::function<void()>& serve_early) {
    std::vector<BegunStart> unfinished;  // the first slow one, and those that began beside it
    TimePoint slow_one_began;
    for (std::shared_ptr<PendingStart>& pending : group) {
      if (unfinished.empty()) slow_one_began = Clock::now();
      BegunStart start = begin(std::move(pending));
      if (!unfinished.empty() || !start.ends_by(slow_one_began + ordinary_start))
        unfinished.push_back(std::move(start));
    }
    if (unfinished.empty()) return;

    // A request for an application that is still starting gets a 503, so the ordinary ones are waited for.
    const TimePoint ordinary_end = Clock::now() + ordinary_start;
    for (std::size_t index = 1; index < unfinished.size(); ++index) unfinished[index].ends_by(ordinary_end);
    if (std::ranges::any_of(life_cycle_.table().all(), [](const Deployed& each) { return each.running != nullptr; })) {
      serve_early();
    }
    for (const BegunStart& start : unfinished) {
      if (start.ends_by(slow_one_began + wait_for_slow_start)) continue;
      const ApplicationLogScope scope{start.name};
      life_cycle_.log().warn("{} is still starting; the server goes on without it for now", start.name);
    }
  }

  BegunStart begin(std::shared_ptr<PendingStart> pending) {
    std::erase_if(in_progress_, [](const BegunStart& start) { return start.ends_by({}); });
    const auto first_attempt = std::make_shared<std::promise<void>>();
    BegunStart begun{pending->lock.name(), first_attempt->get_future().share()};
    const auto outcome = std::make_shared<std::promise<void>>();
    starts_.push_back(outcome->get_future().share());
    auto run = [&life_cycle = life_cycle_, name = begun.name, pending = std::move(pending), first_attempt, outcome,
                overtaken = in_progress_, rule = rule_]() mutable {
      start_application(life_cycle, pending->lock, pending->refusal, rule);
      bool needs_retry = !pending->lock.get().failure.empty() && pending->refusal.empty() &&
                         !pending->lock.interruption().stop_requested();
      pending.reset();
      first_attempt->set_value();

      // It may have failed for want of an application that should have started before it.
      if (needs_retry && !overtaken.empty()) {
        for (const BegunStart& earlier : overtaken) earlier.end.wait();
        needs_retry = retry_if_failed(life_cycle, name, rule);
      }
      outcome->set_value();
      if (needs_retry) retry_until_started(life_cycle, name, rule);
    };
    if (!threads::submit_function(starters_, life_cycle_.log(), "starting " + begun.name, std::move(run))) {
      throw std::runtime_error{"the system has no thread on which to start " + begun.name};
    }
    in_progress_.push_back(begun);
    return begun;
  }

  LifeCycle& life_cycle_;
  const std::shared_ptr<threads::Executor> starters_;
  PreviousCrash previous_crash_;
  const StartRule rule_;
  std::vector<BegunStart> in_progress_;
  Starts starts_;
};

}  // namespace

Starts restore_applications(LifeCycle& life_cycle, threads::Workers& workers, PreviousCrash previous_crash,
                            StartRule rule, const std::function<void()>& serve_early) {
  if (!previous_crash.record.empty()) {
    const ApplicationLogScope scope{previous_crash.culprit};
    life_cycle.log().error("{}", previous_crash.record);
  }
  Restorer restorer{life_cycle, workers, std::move(previous_crash), rule};
  restorer.read_store();
  return restorer.start_all(serve_early);
}

}  // namespace reeve::deployment
