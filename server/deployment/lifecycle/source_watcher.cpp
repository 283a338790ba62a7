#include "server/deployment/lifecycle/source_watcher.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <utility>

#include "server/deployment/lifecycle/app_deployments.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"

namespace reeve::deployment {
namespace {

constexpr std::chrono::milliseconds watch_interval{100};
/// A build writes several files, one after another. A source is deployed when it has stayed the same for this long.
constexpr std::chrono::milliseconds quiet_time{300};

/// The kernel refuses a read lease on a file that any process has open for writing. It gives none at all on another
/// user's file, or on some network file systems, and only the quiet time protects those.
bool is_open_for_writing(const std::filesystem::path& path) {
  const UniqueFd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
  // A writer that comes during the lease causes a signal. The default one, SIGIO, would end the server.
  if (!file || ::fcntl(file.get(), F_SETSIG, SIGWINCH) != 0) return false;
  if (::fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN;
  ::fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return false;
}

bool has_library(const descriptors::Application& application) {
  return std::ranges::any_of(application.modules, [](const auto& module) { return !module.libraries.empty(); });
}

/// Whether a file is still being written, or the build has removed the libraries and not yet made new ones.
bool is_being_built(const std::filesystem::path& source, const Deployed& deployed) try {
  namespace fs = std::filesystem;
  if (!is_directory(source)) return is_open_for_writing(source);
  bool lacks_library = deployed.descriptor && has_library(*deployed.descriptor);
  for (const auto& entry : fs::recursive_directory_iterator{source, fs::directory_options::follow_directory_symlink}) {
    if (!entry.is_regular_file()) continue;
    if (is_open_for_writing(entry.path())) return true;
    if (entry.path().extension() == ".so" || is_archive(entry.path())) lacks_library = false;
  }
  return lacks_library;
} catch (const std::filesystem::filesystem_error&) {
  return true;  // a folder has just been removed
}

}  // namespace

SourceWatcher::SourceWatcher(LifeCycle& life_cycle, threads::Workers& workers)
    : life_cycle_(life_cycle), drainers_(thread_per_task(workers, "drain")) {
  const ConfigurationRef configuration = life_cycle.configuration();
  for (const auto& element : configuration->domain.app_deployments) {
    sources_[element.name].tried = fingerprint_of(element);
  }
}

void SourceWatcher::run() {
  while (!life_cycle_.wait_until_closed(Clock::now() + watch_interval)) {
    const ConfigurationRef configuration = life_cycle_.configuration();
    for (const auto& element : configuration->domain.app_deployments) check(element);
  }
}

void SourceWatcher::check(const descriptors::AppDeployment& element) {
  Source& source = sources_[element.name];
  if (std::string fingerprint = fingerprint_of(element); fingerprint != source.seen) {
    source.seen = std::move(fingerprint);
    source.seen_since = Clock::now();
  }
  if (source.seen.empty() || source.seen == source.tried || Clock::now() < source.seen_since + quiet_time) return;
  if (is_being_built(element.source_path, life_cycle_.table().find(element.name).value_or(Deployed{}))) return;
  if (fingerprint_of(element) == source.seen && redeploy(element)) source.tried = source.seen;
}

bool SourceWatcher::redeploy(const descriptors::AppDeployment& element) {
  const auto lock = life_cycle_.try_lock(element.name, ApplicationState::redeploying);
  if (!lock) return false;
  if (is_up_to_date(lock->get().manifest, element)) return true;
  descriptors::Diagnostics diagnostics;
  try {
    const Manifest wanted = stage_element(life_cycle_, *lock, element);
    if (!is_up_to_date(wanted, element)) return false;  // it has changed during the copy
    const Draining draining = life_cycle_.apply(*lock, wanted, {}, diagnostics);
    log_warnings(life_cycle_, element.name, diagnostics);
    // The next build must not wait for the old version's requests.
    threads::submit_function(drainers_, life_cycle_.log(), "draining " + element.name,
                             [draining, name = element.name, log = life_cycle_.log()] {
                               const ApplicationLogScope scope{name};
                               if (const std::string held = draining.finish(); !held.empty()) log.warn("{}", held);
                             });
  } catch (const std::exception& error) {
    record_failure(life_cycle_, *lock, diagnostics, error);
  }
  return true;
}

}  // namespace reeve::deployment
