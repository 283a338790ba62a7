#include "server/domain/running_domain.hpp"

#include <algorithm>
#include <utility>

#include "server/http/listener.hpp"

namespace reeve::domain {
namespace {

/// How soon a shutdown notices that its deadline has been brought forward.
constexpr std::chrono::milliseconds shutdown_step{20};
/// How long each step may take once the deadline has passed.
constexpr std::chrono::seconds last_grace{1};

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
    : earlier_crashes_(options.previous_crash.count),
      address_(configuration->domain.server.listen_address),
      port_(http::bound_port(listener)),
      scheme_(scheme_of(configuration->domain.server)),
      tls_port_(tls_listener ? std::optional{http::bound_port(tls_listener)} : std::nullopt),
      listener_(std::move(listener)),
      tls_listener_(std::move(tls_listener)),
      runtime_(folder, *configuration, options.trial_command, options.previous_crash.crash,
               [this] {
                 failed_ = true;
                 request_shutdown(Duration::zero());
               }),
      life_cycle_(deployment::ApplicationStore{folder.applications()}, runtime_.for_deployment(), configuration),
      reloader_(folder, runtime_.logging, life_cycle_, options.server) {
  std::filesystem::remove_all(folder.library_copies());
}

void RunningDomain::serve(const deployment::PreviousCrash& previous_crash, deployment::StartRule rule) {
  const deployment::ConfigurationRef configuration = life_cycle_.configuration();
  runtime_.configure(*configuration);
  const deployment::ConfigFile file{runtime_.folder};
  file.record(configuration->text);
  file.record_resources(configuration->resource_texts);
  starts_ = deployment::restore_applications(life_cycle_, runtime_.workers, previous_crash, rule,
                                             [this] { start_accepting(); });
  start_accepting();
}

std::vector<std::string> RunningDomain::wait_for_applications() {
  for (const std::shared_future<void>& start : starts_) {
    while (start.wait_for(shutdown_step) == std::future_status::timeout) {
      if (state() == DomainState::shutting_down) return {};
    }
  }
  std::vector<std::string> failures;
  for (const deployment::Deployed& each : life_cycle_.table().all()) {
    if (each.running || each.reason().empty()) continue;
    failures.push_back(fmt::format("{} cannot start: {}", each.manifest.name, each.reason()));
  }
  return failures;
}

/// Does nothing the second time.
void RunningDomain::start_accepting() {
  if (!listener_) return;
  auto server = std::make_unique<WebListeners>(runtime_.events, runtime_.web_router,
                                               runtime_.logging.logger("reeve.http"), *life_cycle_.configuration(),
                                               std::exchange(listener_, {}), std::move(tls_listener_));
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

ShutdownReport RunningDomain::run_until_shutdown(const std::function<void(bool failed)>& on_request) {
  WebListeners* http = nullptr;
  {
    const Lock lock{mutex_};
    while (!asked_at_) changed_.wait(mutex_);
    http = http_.get();
  }
  on_request(failed_);
  runtime_.log.info("shutting down");
  life_cycle_.close();
  wait_for_load_balancer();
  StateSaver saver{runtime_.state_caches, runtime_.workers, runtime_.log};
  const ShutdownReport report{failed_, drain(*http, saver)};
  finish_saving(saver);
  for (const std::string& work : report.abandoned) runtime_.log.warn("abandoned: {}", work);
  runtime_.tracer.flush();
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

TimePoint RunningDomain::limit_of(Until until) const {
  return until == Until::deadline ? deadline_ : *asked_at_ + (deadline_ - *asked_at_) / 2;
}

/// The readiness check fails by now. Requests are still served until a load balancer has had time to notice that.
void RunningDomain::wait_for_load_balancer() {
  const TimePoint noticed = Clock::now() + life_cycle_.configuration()->domain.server.administration.shutdown_delay;
  const Lock lock{mutex_};
  while (changed_.wait(mutex_, std::min(noticed, limit_of(Until::half_time)))) continue;
}

/// Returns whether `ended_by` came true in time. It waits in steps, because a second request may move the deadline.
bool RunningDomain::wait(Until until, const std::function<bool(TimePoint)>& ended_by) {
  for (;;) {
    TimePoint limit;
    {
      const Lock lock{mutex_};
      limit = limit_of(until);
    }
    if (ended_by(std::min(limit, Clock::now() + shutdown_step))) return true;
    if (Clock::now() >= limit) return false;
  }
}

/// In the first half of the time, requests finish while every application still runs. Then the state is saved, and the
/// applications stop one by one, the latest first. In the second half, all that is left is asked to end at once.
std::vector<std::string> RunningDomain::drain(WebListeners& http, StateSaver& saver) {
  http.begin_shutdown();
  std::vector<std::string> names;
  for (const deployment::Deployed& each : life_cycle_.table().all()) {
    names.push_back(each.manifest.name);
    if (each.running) each.running->application().hold_background();
  }
  const auto connections_closed = [&http](TimePoint limit) { return http.wait_until_closed(limit); };
  wait(Until::half_time, connections_closed);

  saver.begin(names);
  if (!wait(Until::half_time, std::bind_front(&StateSaver::wait_for_beans, &saver))) {
    saver.wait_for_beans(Clock::now() + last_grace);
  }

  const std::vector<deployment::VersionRef> versions = life_cycle_.table().versions();
  for (auto version = versions.rbegin(); version != versions.rend(); ++version) {
    (*version)->retire(Clock::now());
    wait(Until::half_time, [&](TimePoint limit) { return (*version)->wait_until_unloaded(limit); });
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

void RunningDomain::finish_saving(StateSaver& saver) {
  const std::vector<deployment::VersionRef> loaded = life_cycle_.table().versions();
  for (const deployment::Deployed& each : life_cycle_.table().all()) {
    const std::string& name = each.manifest.name;
    saver.finish(name, std::ranges::find(loaded, name, &deployment::Version::name) != loaded.end());
  }
  // Libraries close, and run their static destructors, once the workers that entered them have been joined.
  if (loaded.empty()) runtime_.mapped_libraries.wait_until_closed(Clock::now() + last_grace);
}

}  // namespace reeve::domain
