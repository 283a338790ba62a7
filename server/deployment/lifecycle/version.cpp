#include "server/deployment/lifecycle/version.hpp"

#include "server/deployment/configuration/settings.hpp"
#include "server/deployment/lifecycle/holders.hpp"
#include "server/threads/dedicated_executor.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::deployment {
namespace {

constexpr std::chrono::milliseconds pause_without_threads{200};

}  // namespace

Version::Version(const VersionServices& services, descriptors::Application descriptor,
                 descriptors::Resolution resolution, int number, std::function<void(const VersionRef&)> recover)
    : services_(services),
      executors_(services.limits, services.stuck_watch, std::move(resolution), number, services.log,
                 [this] { end_stuck_process(); }),
      application_(services.containers, std::move(descriptor), number, executors_,
                   [this, recover = std::move(recover)] {
                     if (!wait_until_retired({}))
                       run_eventually({"restarting", [this, recover] { recover(shared_from_this()); }});
                   }),
      life_cycle_(std::make_shared<threads::DedicatedExecutor>(
          services.containers.workers, ThreadFactory{{.group = "life-cycle", .name_pattern = "life-cycle-%g"}},
          "life-cycle", name(), true)) {}

void Version::run_on_own_thread(const Step& step, std::function<void(threads::Refusal)> refused) {
  threads::submit_function(
      life_cycle_, services_.log, fmt::format("{} version {}", step.verb, number()),
      [self = shared_from_this(), function = step.function] { function(); }, std::move(refused));
}

void Version::run_eventually(const Step& step) {
  run_on_own_thread(step, [this, step](threads::Refusal refusal) {
    if (!has_logged_refusal_.exchange(true)) {
      services_.log.error("{} version {} of {} has to wait: {}", step.verb, number(), name(),
                          scheduler::describe(refusal));
    }
    {
      const Lock lock{mutex_};
      refused_steps_.push_back(step);
    }
    retry_.set(Clock::now() + pause_without_threads);
  });
}

void Version::retry_refused_steps() {
  const VersionRef self = weak_from_this().lock();
  if (!self) return;  // it has been unloaded, and is being destroyed
  std::vector<Step> steps;
  {
    const Lock lock{mutex_};
    steps.swap(refused_steps_);
  }
  for (const Step& step : steps) run_eventually(step);
}

void Version::start(const std::filesystem::path& folder, const ConfigurationRef& configuration, Duration timeout,
                    const std::stop_token& interruption, descriptors::Diagnostics& diagnostics) {
  {
    const Lock lock{mutex_};
    self_ = shared_from_this();
  }
  const TimePoint began = Clock::now();
  // The starting thread has diagnostics of its own, because it may outlast this call.
  const auto found = std::make_shared<descriptors::Diagnostics>();
  const auto start_application = [this, folder, configuration, found] {
    application_.start(folder, configuration->domain, *found);
    if (!found->has_errors()) arm_admin_mode();
    enter(Phase::started);
  };
  run_on_own_thread({"starting", start_application}, [this, found](threads::Refusal refusal) {
    found->error({}, std::string{scheduler::describe(refusal)});
    enter(Phase::started);
  });
  if (wait_for(Phase::started, after(began, timeout), interruption)) {
    time_to_start_ = Clock::now() - began;
    diagnostics.append(*found);
  } else if (interruption.stop_requested()) {
    application_.isolation().kill(interrupted_by_command);
    diagnostics.error({}, fmt::format("the start was given up because {}", interrupted_by_command));
  } else {
    diagnostics.error({}, fmt::format("the start has not ended after {:g} s", to_seconds(timeout)),
                      "'reeve threads --stacks' shows where it is; --start-timeout allows it longer");
  }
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
  const auto unload = [this, release_by] {
    wait_for(Phase::started, never);
    admin_mode_trigger_.reset();
    application_.unload(release_by);
    enter(Phase::unloaded);
  };
  run_eventually({"stopping", unload});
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

bool Version::wait_for(Phase phase, TimePoint deadline, const std::stop_token& interruption) {
  const auto wake = [this] {
    const Lock lock{mutex_};
    changed_.notify_all();
  };
  const std::stop_callback wake_at_interruption{interruption, wake};
  const Lock lock{mutex_};
  while (phase_ < phase && !interruption.stop_requested() && Clock::now() < deadline) changed_.wait(mutex_, deadline);
  return phase_ >= phase;
}

bool Version::wait_until_unloaded(TimePoint deadline, const std::stop_token& interruption) {
  return wait_for(Phase::unloaded, deadline, interruption);
}

std::vector<std::string> Version::holders() const {
  std::vector<Holder> running;
  std::vector<Holder> hooks;
  for (threads::ThreadSnapshot& thread : services_.containers.workers.snapshot()) {
    thread.nested.insert(thread.nested.begin(), thread.task);
    for (const threads::TaskSnapshot& task : thread.nested) {
      const bool is_hook = task.executor == life_cycle_.get();
      if (!is_hook && task.owner != executors_.owner()) continue;
      (is_hook ? hooks : running).push_back({task.request, task.work_manager, thread.name, task.age});
    }
  }
  // While anything else runs, the thread that stops the version is only waiting for it.
  return describe_holders(running.empty() ? std::move(hooks) : std::move(running));
}

}  // namespace reeve::deployment
