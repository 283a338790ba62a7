#include "server/domain/running_domain.hpp"

#include <algorithm>
#include <thread>

#include "server/deployment/lifecycle/app_deployments.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"
#include "server/http/listener.hpp"

namespace reeve::domain {
namespace {

/// How soon a shutdown notices that its deadline has been brought forward.
constexpr std::chrono::milliseconds shutdown_step{20};
/// For each of the steps that follow the deadline.
constexpr std::chrono::seconds last_grace{1};
constexpr std::chrono::seconds time_to_save_state{60};

}  // namespace

std::string_view to_string(DomainState state) {
  switch (state) {
    case DomainState::starting: return "starting";
    case DomainState::running: return "running";
    case DomainState::failed: return "failed";
    case DomainState::admin: return "admin";
    case DomainState::shutting_down: return "shutting-down";
  }
  return {};
}

RunningDomain::RunningDomain(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                             UniqueFd listener, UniqueFd tls_listener, const ServeOptions& options)
    : address_(configuration->domain.server.listen_address),
      port_(http::bound_port(listener)),
      scheme_(scheme_of(configuration->domain.server)),
      tls_port_(tls_listener ? std::optional{http::bound_port(tls_listener)} : std::nullopt),
      listener_(std::move(listener)),
      tls_listener_(std::move(tls_listener)),
      runtime_(folder, *configuration, options.trial_command,
               [this] {
                 failed_ = true;
                 request_shutdown(Duration::zero());
               }),
      life_cycle_(deployment::ApplicationStore{folder.applications()}, runtime_.for_deployment(), configuration),
      reloader_(folder, life_cycle_, options.server) {
  std::filesystem::remove_all(folder.library_copies());
}

void RunningDomain::serve(const deployment::PreviousCrash& previous_crash) {
  const deployment::ConfigurationRef configuration = life_cycle_.configuration();
  runtime_.configure(*configuration);
  const deployment::ConfigFile file{runtime_.folder};
  file.record(configuration->text);
  file.record_resources(configuration->resource_texts);
  deployment::restore_applications(life_cycle_, runtime_.workers, previous_crash);

  auto server =
      std::make_unique<WebListeners>(runtime_.events, runtime_.web_router, runtime_.logging.logger("reeve.http"),
                                     *configuration, std::move(listener_), std::move(tls_listener_));
  reloader_.attach(std::bind_front(&WebListeners::follow, server.get()));
  const Lock lock{mutex_};
  http_ = std::move(server);
}

http::Counters RunningDomain::http_counters() const {
  const Lock lock{mutex_};
  return http_ ? http_->counters() : http::Counters{};
}

DomainState RunningDomain::state() const {
  const Lock lock{mutex_};
  if (asked_at_) return DomainState::shutting_down;
  if (!http_) return DomainState::starting;
  if (runtime_.web_router.in_admin_state()) return DomainState::admin;
  return runtime_.failed ? DomainState::failed : DomainState::running;
}

void RunningDomain::request_shutdown(std::optional<Duration> timeout) {
  if (!timeout) timeout = or_for_ever(life_cycle_.configuration()->domain.server.graceful_shutdown_timeout);
  const TimePoint now = Clock::now();
  const Lock lock{mutex_};
  if (!asked_at_) asked_at_ = now;
  deadline_ = std::min(deadline_, after(now, *timeout));
  changed_.notify_all();
}

ShutdownReport RunningDomain::run_until_shutdown(const std::function<void()>& on_request) {
  WebListeners* http = nullptr;
  {
    const Lock lock{mutex_};
    while (!asked_at_) changed_.wait(mutex_);
    http = http_.get();
  }
  on_request();
  runtime_.log.info("shutting down");
  life_cycle_.close();
  // Readiness fails by now. Requests go on being served until a load balancer has had time to notice.
  const TimePoint noticed = Clock::now() + life_cycle_.configuration()->domain.server.administration.shutdown_delay;
  wait(Until::half_time, [noticed](TimePoint limit) {
    std::this_thread::sleep_until(std::min(limit, noticed));
    return Clock::now() >= noticed;
  });
  const ShutdownReport report{failed_, drain(*http)};
  save_state();
  for (const std::string& work : report.abandoned) runtime_.log.warn("abandoned: {}", work);
  runtime_.log.info("the server has shut down");

  const Lock lock{mutex_};
  report_ = report;
  changed_.notify_all();
  return report;
}

ShutdownReport RunningDomain::wait_for_shutdown() {
  const Lock lock{mutex_};
  while (!report_) changed_.wait(mutex_);
  return *report_;
}

bool RunningDomain::wait(Until until, const std::function<bool(TimePoint)>& ended_by) {
  for (;;) {
    TimePoint limit;
    {
      const Lock lock{mutex_};
      limit = until == Until::deadline ? deadline_ : *asked_at_ + (deadline_ - *asked_at_) / 2;
    }
    if (ended_by(std::min(limit, Clock::now() + shutdown_step))) return true;
    if (Clock::now() >= limit) return false;
  }
}

/// In the first half of the time, requests finish with every application still there for them, and the applications
/// then stop one by one, the latest first. In the second, all that is left is asked to end at once.
std::vector<std::string> RunningDomain::drain(WebListeners& http) {
  http.begin_shutdown();
  for (const deployment::Deployed& each : life_cycle_.table().all()) {
    if (each.running) each.running->application().hold_background();
  }
  const auto connections_closed = [&http](TimePoint limit) { return http.wait_until_closed(limit); };
  wait(Until::half_time, connections_closed);

  const std::vector<deployment::VersionRef> versions = life_cycle_.table().versions();
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    (*version)->retire(Clock::now());
    wait(Until::half_time, std::bind_front(&deployment::Version::wait_until_unloaded, *version));
  }
  const auto all_ended = [&](TimePoint limit) {
    return std::ranges::all_of(
               versions, [limit](const deployment::VersionRef& each) { return each->wait_until_unloaded(limit); }) &&
           connections_closed(limit);
  };
  if (!wait(Until::deadline, all_ended)) {
    for (const deployment::VersionRef& version : versions) version->force();
    all_ended(Clock::now() + last_grace);
  }

  std::vector<std::string> abandoned;
  bool has_killed = false;
  for (const deployment::VersionRef& version : life_cycle_.table().versions()) {
    for (const std::string& holder : version->holders()) abandoned.push_back(version->name() + ": " + holder);
    has_killed = version->application().isolation().kill("the server is shutting down") || has_killed;
  }
  if (has_killed) all_ended(Clock::now() + last_grace);
  http.close();
  return abandoned;
}

void RunningDomain::save_state() {
  // An instance of a bean that is still loaded is saved by its application's code, which may hang.
  const auto writers = deployment::thread_per_task(runtime_.workers, "shutdown");
  const std::vector<deployment::VersionRef> loaded = life_cycle_.table().versions();
  for (const deployment::Deployed& each : life_cycle_.table().all()) {
    const std::string& name = each.manifest.name;
    const bool is_loaded = std::ranges::find(loaded, name, &deployment::Version::name) != loaded.end();
    const std::chrono::seconds patience = is_loaded ? 5 * last_grace : time_to_save_state;
    const auto save = [this, name] { runtime_.state_caches.passivate(name, Clock::now()); };
    try {
      if (!deployment::run_and_wait(writers, "saving the state of " + name, save, Clock::now() + patience)) {
        runtime_.log.error("the state of {} is not saved after {} s, so what is still in memory is lost", name,
                           patience.count());
      }
    } catch (const std::exception& error) {
      runtime_.log.error("the sessions of {} are lost: {}", name, error.what());
    }
  }

  // Libraries close, and run their static destructors, once the workers that entered them have been joined.
  const auto is_closing = [](const containers::MappedLibrary& library) { return library.pinned != nullptr; };
  const TimePoint limit = Clock::now() + last_grace;
  while (loaded.empty() && std::ranges::any_of(runtime_.mapped_libraries.entries(), is_closing) &&
         Clock::now() < limit) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

}  // namespace reeve::domain
