#include "server/deployment/lifecycle/life_cycle.hpp"

#include <algorithm>
#include <stdexcept>

#include "descriptors/shared_cookies.hpp"
#include "descriptors/text.hpp"
#include "server/containers/state_caches.hpp"
#include "server/containers/web/open/groups.hpp"
#include "server/containers/work/timer_stores.hpp"
#include "server/deployment/lifecycle/isolated_restart.hpp"
#include "server/deployment/lifecycle/published_names.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"
#include "server/deployment/offline.hpp"

namespace reeve::deployment {
namespace {

/// After a version is forced, its handlers have this long to notice that they are cancelled, and its stop hooks to run.
constexpr std::chrono::seconds grace_after_force{1};

std::string_view consequence_for(const Deployed& before) {
  if (before.running) return "the running version stays";
  return before.manifest.current ? "nothing has changed" : "it is not deployed";
}

/// The wait for timers knows only a deadline, so it is made in steps between which an interruption is noticed.
void wait_for_timers(const Draining& old, const std::stop_token& interruption) {
  constexpr std::chrono::milliseconds step{100};
  for (;;) {
    const TimePoint step_end = std::min(old.deadline, Clock::now() + step);
    old.version->application().wait_for_timers(step_end);
    const bool have_ended = Clock::now() < step_end;
    if (have_ended || step_end == old.deadline || interruption.stop_requested()) return;
  }
}

}  // namespace

std::string Draining::finish(const std::stop_token& interruption) const {
  if (ends_in_time(interruption)) return {};
  version->force();
  if (version->wait_until_unloaded(Clock::now() + grace_after_force)) return {};
  if (version->application().isolation().kill("it did not stop in time") &&
      version->wait_until_unloaded(Clock::now() + 2 * grace_after_force))
    return {};
  return fmt::format("version {} of {} takes no more work, but stays loaded until this ends: {}", version->number(),
                     version->name(), descriptors::join(version->holders(), "; "));
}

LifeCycle::LifeCycle(ApplicationStore store, ServerParts server, ConfigurationRef configuration)
    : server_(std::move(server)), store_(std::move(store)), configuration_(std::move(configuration)) {}

ConfigurationRef LifeCycle::configuration() const {
  const Lock lock{settings_mutex_};
  return configuration_;
}

DeploymentLock LifeCycle::lock(const std::string& name, ApplicationState activity, DeploymentLock::Interrupt interrupt,
                               std::stop_source operation) {
  return {table_, store_, name, activity, interrupt, std::move(operation)};
}

std::unique_ptr<const DeploymentLock> LifeCycle::try_lock(const std::string& name, ApplicationState activity) try {
  return std::make_unique<const DeploymentLock>(table_, store_, name, activity, DeploymentLock::Interrupt::nobody,
                                                std::stop_source{});
} catch (const std::runtime_error&) {
  return nullptr;
}

void LifeCycle::save_state(const std::string& name) const {
  server_.for_versions.containers.state_caches.passivate(name, Clock::now());
}

void LifeCycle::drop_state(const std::string& name) const {
  server_.for_versions.containers.timer_stores.drop(name);
  server_.for_versions.containers.state_caches.drop(name);
}

Manifest LifeCycle::stage(const DeploymentLock& lock, StoredVersion version, const std::filesystem::path& plan,
                          const Progress& progress) const {
  Manifest manifest = lock.get().manifest;
  if (!manifest.current) {
    ApplicationStore::check_new_name(lock.name());
    manifest.sequence = to_stored(wall_now());
    drop_state(lock.name());  // a crash may have cut short the undeployment of an earlier application of this name
  }
  // After a failed write, the manifest on disk may name a version that the table does not know.
  manifest.last_number = std::max(manifest.last_number, store_.find(lock.name()).value_or(Manifest{}).last_number);
  version.number = ++manifest.last_number;

  const Progress unless_interrupted = [&](std::uint64_t files, std::uint64_t bytes) {
    if (lock.interruption().stop_requested()) {
      throw std::runtime_error{fmt::format("the copy was given up because {}", interrupted_by_command)};
    }
    if (progress) progress(files, bytes);
  };
  const auto copy = [&] { store_.stage(lock.name(), version, plan, unless_interrupted); };
  if (server_.copier) {
    run_and_wait(server_.copier, "copying " + lock.name(), copy);
  } else {
    copy();
  }
  manifest.previous = std::exchange(manifest.current, std::move(version));
  return manifest;
}

Draining LifeCycle::apply(const DeploymentLock& lock, Manifest wanted, const DeployOptions& options,
                          descriptors::Diagnostics& diagnostics) {
  const Deployed before = lock.get();
  const bool is_new = wanted.current != before.manifest.current;
  // If crashes have stopped it and the operator has not, another version is started, since it may be the cure.
  if (is_new && !wanted.stopped_because.empty()) wanted.started = true;
  if (wanted.started) wanted.stopped_because.clear();
  Deployed next{.manifest = wanted, .activity = before.activity};
  if (!is_new && wanted.current) {
    next.descriptor = before.descriptor;
    const bool has_crashed = before.running && before.running->has_crashed();
    if (wanted.started && !has_crashed) next.running = before.running;
    if (wanted.started) next.crashes = before.crashes + (has_crashed ? 1 : 0);
    if (wanted.started) next.restart_pause = before.restart_pause;
  }
  try {
    if (wanted.current && (wanted.started ? !next.running : is_new)) prepare(lock, next, options, diagnostics);
    if (!diagnostics.has_errors()) switch_to(lock, next, options, diagnostics);
    require_no_errors(diagnostics, consequence_for(before));
  } catch (const std::exception&) {
    if (next.running && next.running != before.running) {
      next.running->retire(Clock::now());
      Draining{next.running, Clock::now()}.finish();
    }
    throw;
  }
  if (next.running == before.running) return {};

  // The old version's consumers and timers stop before the new one's begin.
  const TimePoint now = Clock::now();
  const Draining draining{before.running, after(now, options.drain)};
  if (before.running) {
    // Forcing comes first, or queued work could start on a thread that released work has just left.
    if (options.drain == Duration::zero()) before.running->force();
    before.running->retire(after(now, options.drain / 2));
    const ApplicationLogScope scope{lock.name()};
    log().info("{} version {} has left service", lock.name(), before.running->number());
  }
  if (next.running) {
    next.running->application().activate();
    if (before.running) wait_for_timers(draining, lock.interruption());
    next.running->application().take_over();
    const ApplicationLogScope scope{lock.name()};
    log().info("{} version {} is running", lock.name(), next.running->number());
  }
  return draining;
}

descriptors::Application LifeCycle::read(const Manifest& manifest, descriptors::Diagnostics& diagnostics) const {
  descriptors::Application application = store_.read(manifest.name, *manifest.current, diagnostics);
  const Lock lock{settings_mutex_};
  const auto found = isolated_versions_.find(manifest.name);
  if (found != isolated_versions_.end() && found->second == manifest.current->number && !application.isolation) {
    application.isolation.emplace();
    application.process_reason = "it is suspected of having ended the server";
  }
  return application;
}

void LifeCycle::isolate(std::map<std::string, int> versions) {
  const Lock lock{settings_mutex_};
  isolated_versions_ = std::move(versions);
}

/// Reads the version and, if it is to run, starts it. No request reaches it yet.
void LifeCycle::prepare(const DeploymentLock& lock, Deployed& next, const DeployOptions& options,
                        descriptors::Diagnostics& diagnostics) {
  const Manifest& manifest = next.manifest;
  const ConfigurationRef configuration = this->configuration();
  const std::filesystem::path folder = store_.folder_of(manifest.name, *manifest.current);
  next.descriptor = std::make_shared<const descriptors::Application>(read(manifest, diagnostics));
  descriptors::Resolution resolution{*next.descriptor, &configuration->domain, diagnostics};
  PublishedNames{next}.check(server_.names, diagnostics);
  for (const Deployed& other : table_.all()) {
    if (other.descriptor) descriptors::report_shared_cookies(*next.descriptor, *other.descriptor, diagnostics);
  }
  if (!manifest.started) try_libraries(*next.descriptor, folder, server_.for_versions.containers.staging, diagnostics);
  if (options.strict) diagnostics.promote_warnings();
  if (!manifest.started || diagnostics.has_errors()) return;

  const auto version =
      std::make_shared<Version>(server_.for_versions, *next.descriptor, std::move(resolution), manifest.current->number,
                                [this](const VersionRef& crashed) { restart_isolated(*this, crashed); });
  lock.add_version(version);
  next.running = version;
  next.running->start(folder, configuration, options.start,
                      options.interruptible ? lock.interruption() : std::stop_token{}, diagnostics);
  if (options.strict) diagnostics.promote_warnings();  // some need the libraries, and so are found only now
}

void LifeCycle::switch_to(const DeploymentLock& lock, const Deployed& next, const DeployOptions& options,
                          descriptors::Diagnostics& diagnostics) {
  const Lock switching{switch_mutex_};
  require_open();
  // The domain may have changed while the version was starting.
  std::optional<descriptors::Resolution> resolution;
  if (next.running) {
    descriptors::Diagnostics found_now;
    resolution.emplace(*next.descriptor, &configuration()->domain, found_now);
    if (found_now.has_errors()) diagnostics.append(found_now);
  }
  const PublishedNames names{next};
  names.check(server_.names, diagnostics);
  if (diagnostics.has_errors()) return;

  try {
    if (const Manifest before = lock.get().manifest; next.manifest != before) store_.replace(before, next.manifest);
  } catch (const std::exception& error) {
    if (options.must_be_recorded) throw;
    diagnostics.warning({}, fmt::format("the next start of the server will not know of this change: {}", error.what()));
  }
  if (resolution) next.running->follow(std::move(*resolution));
  server_.for_versions.containers.groups.set_serving_version(
      lock.name(), next.running ? &next.running->application().context() : nullptr);
  names.publish(server_.names);
  lock.set(next);
}

void LifeCycle::register_stored(const DeploymentLock& lock, const Manifest& stored) {
  Deployed entry = lock.get();
  entry.manifest = stored;
  lock.set(std::move(entry));
  reserve_names(lock, stored);
}

void LifeCycle::reserve_names(const DeploymentLock& lock, const Manifest& staged) {
  descriptors::Diagnostics reported_when_it_starts;
  Deployed entry = lock.get();
  entry.descriptor = std::make_shared<const descriptors::Application>(read(staged, reported_when_it_starts));
  lock.set(entry);

  const Lock switching{switch_mutex_};
  const PublishedNames names{entry};
  descriptors::Diagnostics rivals;
  names.check(server_.names, rivals);
  if (!rivals.has_errors()) names.publish(server_.names);
}

void LifeCycle::change_limits(const DeploymentLock& lock, const std::string& plan,
                              const descriptors::Application& planned) {
  Deployed next = lock.get();
  // The rest of the descriptor stays as the version was started with it.
  descriptors::Application descriptor = *next.descriptor;
  descriptor.scheduling = planned.scheduling;
  for (std::size_t index = 0; index < descriptor.modules.size(); ++index) {
    descriptor.modules[index].scheduling = planned.modules.at(index).scheduling;
  }
  next.descriptor = std::make_shared<const descriptors::Application>(std::move(descriptor));

  const Lock switching{switch_mutex_};
  require_open();
  next.manifest = store_.replace_plan(next.manifest, plan);
  descriptors::Diagnostics checked_by_the_caller;
  if (next.running) next.running->follow({*next.descriptor, &configuration()->domain, checked_by_the_caller});
  lock.set(std::move(next));
}

void LifeCycle::reconfigure(const ConfigurationRef& configuration, const std::set<std::string>& leaving,
                            descriptors::Diagnostics& diagnostics) {
  const Lock switching{switch_mutex_};
  require_open();
  std::vector<std::pair<VersionRef, descriptors::Resolution>> resolved;
  for (const Deployed& each : table_.all()) {
    if (!each.running || leaving.contains(each.manifest.name)) continue;
    descriptors::Diagnostics found;
    resolved.emplace_back(each.running, descriptors::Resolution{*each.descriptor, &configuration->domain, found});
    if (found.has_errors()) diagnostics.append(found);
  }
  require_no_errors(diagnostics, "nothing has changed");

  try {
    server_.configure(*configuration);
  } catch (const std::exception&) {
    server_.configure(*this->configuration());
    throw;
  }
  for (auto& [version, resolution] : resolved) version->follow(std::move(resolution));
  const Lock swap{settings_mutex_};
  configuration_ = configuration;
}

void LifeCycle::close() {
  const Lock switching{switch_mutex_};
  closed_ = true;
  closing_.notify_all();
}

bool LifeCycle::wait_until_closed(TimePoint deadline) {
  const Lock switching{switch_mutex_};
  while (!closed_ && Clock::now() < deadline) closing_.wait(switch_mutex_, deadline);
  return closed_;
}

void LifeCycle::require_open() const {
  if (closed_) throw std::runtime_error{"the server is shutting down"};
}

}  // namespace reeve::deployment
