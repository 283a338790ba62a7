#include "server/deployment/lifecycle/version.hpp"

#include "server/deployment/configuration/settings.hpp"
#include "server/threads/dedicated_executor.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::deployment {

Version::Version(const VersionServices& services, descriptors::Application descriptor,
                 descriptors::Resolution resolution, int number, std::function<void(const VersionRef&)> recover)
    : services_(services),
      executors_(services.limits, services.stuck_watch, std::move(resolution), services.log,
                 [this] { end_stuck_process(); }),
      application_(services.containers, std::move(descriptor), number, executors_,
                   [this, recover = std::move(recover)] {
                     if (!wait_until_retired({}))
                       run_on_own_thread("restarting", [this, recover] { recover(shared_from_this()); }, {});
                   }),
      life_cycle_(std::make_shared<threads::DedicatedExecutor>(
          services.containers.workers, ThreadFactory{{.group = "life-cycle", .name_pattern = "life-cycle-%g"}},
          "life-cycle", name(), true)) {}

void Version::run_on_own_thread(std::string_view verb, std::function<void()> function,
                                std::function<void(threads::Refusal)> refused) {
  threads::submit_function(
      life_cycle_, services_.log, fmt::format("{} version {}", verb, number()),
      [self = shared_from_this(), function = std::move(function)] { function(); }, std::move(refused));
}

void Version::start(const std::filesystem::path& folder, const ConfigurationRef& configuration, Duration timeout,
                    descriptors::Diagnostics& diagnostics) {
  {
    const Lock lock{mutex_};
    self_ = shared_from_this();
  }
  const TimePoint began = Clock::now();
  const auto found = std::make_shared<descriptors::Diagnostics>();
  run_on_own_thread(
      "starting",
      [this, folder, configuration, found] {
        application_.start(folder, *executors_.resolution(), configuration->domain, *found);
        if (!found->has_errors()) arm_admin_mode();
        enter(Phase::started);
      },
      [this, found](threads::Refusal refusal) {
        found->error({}, std::string{scheduler::describe(refusal)});
        enter(Phase::started);
      });
  const TimePoint deadline = after(began, timeout);
  const Lock lock{mutex_};
  while (phase_ == Phase::starting && !start_abandoned_ && Clock::now() < deadline) changed_.wait(mutex_, deadline);
  if (start_abandoned_) {
    diagnostics.error({}, "the start was abandoned for another command of the operator's");
  } else if (phase_ == Phase::starting) {
    diagnostics.error({}, fmt::format("the start has not ended after {:g} s", to_seconds(timeout)),
                      "'reeve threads --stacks' shows where it is; --start-timeout allows it longer");
  } else {
    time_to_start_ = Clock::now() - began;
    diagnostics.append(*found);
  }
}

void Version::abandon_start() {
  {
    const Lock lock{mutex_};
    if (phase_ != Phase::starting) return;
    start_abandoned_ = true;
    changed_.notify_all();
  }
  application_.isolation().kill("an operator's command came first");
}

void Version::arm_admin_mode() {
  const auto& trigger = application_.descriptor().admin_mode_trigger;
  if (!trigger) return;
  const auto on_change = [this, resumes = trigger->resume_when_unstuck](bool tripped) {
    if (!tripped && !resumes) return;
    application_.set_admin_mode(tripped);
    services_.log.warn("{} {}", name(), tripped ? "is put in admin mode by its stuck threads" : "is back in service");
    if (tripped) end_stuck_process();
  };
  admin_mode_trigger_ = std::make_unique<threads::StuckTrigger>(
      services_.stuck_watch, rule_of(*trigger, {.owner = executors_.owner()}), on_change);
}

void Version::end_stuck_process() { application_.isolation().kill("its stuck threads tripped a trigger"); }

void Version::follow(descriptors::Resolution resolution) {
  services_.limits.apply(resolution);
  executors_.follow(std::move(resolution));
  application_.follow_bindings();
}

void Version::retire(TimePoint release_by) {
  {
    const Lock lock{mutex_};
    if (std::exchange(retiring_, true)) return;
    changed_.notify_all();
  }
  if (wait_for(Phase::started, {})) application_.quiesce();
  run_on_own_thread(
      "stopping",
      [this, release_by] {
        wait_for(Phase::started, never);
        admin_mode_trigger_.reset();
        application_.unload(release_by);
        enter(Phase::unloaded);
      },
      [this](threads::Refusal refusal) {
        services_.log.error("{} cannot be unloaded for now: {}", name(), scheduler::describe(refusal));
        const Lock lock{mutex_};
        retiring_ = false;
      });
}

bool Version::wait_until_retired(TimePoint deadline) {
  const Lock lock{mutex_};
  while (!retiring_ && Clock::now() < deadline) changed_.wait(mutex_, deadline);
  return retiring_;
}

void Version::force() {
  if (wait_for(Phase::started, {})) application_.force();
}

void Version::enter(Phase phase) {
  const Lock lock{mutex_};
  phase_ = phase;
  if (phase == Phase::unloaded) self_.reset();  // not the last owner: the task that runs this has one
  changed_.notify_all();
}

bool Version::wait_for(Phase phase, TimePoint deadline) {
  const Lock lock{mutex_};
  while (phase_ < phase && Clock::now() < deadline) changed_.wait(mutex_, deadline);
  return phase_ >= phase;
}

bool Version::wait_until_unloaded(TimePoint deadline) { return wait_for(Phase::unloaded, deadline); }

std::vector<std::string> Version::holders() const {
  std::vector<std::string> running;
  std::vector<std::string> hooks;
  for (threads::ThreadSnapshot& thread : services_.containers.workers.snapshot()) {
    thread.nested.insert(thread.nested.begin(), thread.task);
    for (const threads::TaskSnapshot& task : thread.nested) {
      const bool is_hook = task.executor == life_cycle_.get();
      if (!is_hook && task.owner != executors_.owner()) continue;
      (is_hook ? hooks : running)
          .push_back(fmt::format("{} under '{}' on thread '{}' for {:.0f} s", task.request, task.work_manager,
                                 thread.name, to_seconds(task.age)));
    }
  }
  // While anything else runs, the thread that stops the version is only waiting for it.
  return running.empty() ? hooks : running;
}

}  // namespace reeve::deployment
