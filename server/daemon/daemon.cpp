#include "server/daemon/daemon.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>

#include "descriptors/text.hpp"
#include "server/admin/api/control_socket.hpp"
#include "server/admin/port/health_port.hpp"
#include "server/daemon/test_channel.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"
#include "server/deployment/lifecycle/source_watcher.hpp"
#include "server/support/call_context.hpp"
#include "server/threads/stuck/thread_stack.hpp"
#include "server/threads/submit_function.hpp"

/// Defined only under LeakSanitizer, whose check at exit _exit() would skip.
extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace reeve::daemon {
namespace {

/// Raises the limit on file descriptors, and makes the kernel grow its table of them now. Growing it later, under a
/// burst of connections, would stop every thread for milliseconds.
void make_room_for_descriptors(int wanted, const UniqueFd& any) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
  const UniqueFd highest{::fcntl(any.get(), F_DUPFD_CLOEXEC, std::min<rlim_t>(wanted, limit.rlim_cur - 1))};
}

void reload_for_signal(domain::RunningDomain& domain) {
  const Logger& log = domain.runtime().log;
  descriptors::Diagnostics diagnostics;
  try {
    if (domain.state() == domain::DomainState::starting) {
      domain.runtime().logging.reopen();
      throw std::runtime_error{"the server is still starting"};
    }
    const deployment::Changes changes = domain.reloader().reload(false, diagnostics);
    for (const std::string& setting : changes.need_restart) log.warn("this needs a restart: {}", setting);
    if (diagnostics.count(descriptors::Severity::warning) > 0) log.warn("{}", diagnostics.to_string());
  } catch (const std::exception& error) {
    log.error("the reload was refused: {}{}", diagnostics.to_string(descriptors::Severity::warning), error.what());
  }
}

/// Java's operators expect this of SIGQUIT.
void log_thread_dump(const threads::Workers& workers, const Logger& log) {
  std::vector<threads::ThreadSnapshot> busy = workers.snapshot();
  const std::size_t idle =
      std::erase_if(busy, [](const auto& each) { return each.state == threads::ThreadState::idle; });
  log.warn("thread dump: {} workers are busy and {} are idle", busy.size(), idle);
  for (const threads::ThreadSnapshot& thread : busy) {
    std::string stack;
    for (const std::string& frame : threads::stack_of(thread.thread_id)) stack += "\nat " + frame;
    const threads::TaskSnapshot& task = thread.task;
    const CallScope scope{{.trace = {task.trace}}, task.application, task.work_manager};
    log.warn("thread '{}' has run {} of {} under '{}' for {:.1f} s{}", thread.name, task.request,
             task.application.empty() ? "the server" : task.application, task.work_manager, to_seconds(task.age),
             stack);
  }
}

/// The first SIGTERM or SIGINT drains, and the second forces. A terminal or a service manager may signal both this
/// process and the supervisor, which passes the signal on. So the supervisor's signals are counted apart from the rest.
[[noreturn]] void handle_signals(domain::RunningDomain& domain, const sigset_t& signals,
                                 std::optional<pid_t> supervisor) {
  const auto reloads = deployment::thread_per_task(domain.runtime().workers, "reload");
  std::set<bool> has_asked_to_end;
  for (;;) {
    siginfo_t sender{};
    const int signal = ::sigwaitinfo(&signals, &sender);
    if (signal == SIGHUP) {
      threads::submit_function(reloads, domain.runtime().log, "reloading", [&domain] { reload_for_signal(domain); });
    } else if (signal == SIGQUIT) {
      log_thread_dump(domain.runtime().workers, domain.runtime().log);
    } else if (signal > 0) {
      const bool is_first = has_asked_to_end.insert(sender.si_pid == supervisor).second;
      domain.request_shutdown(is_first ? std::nullopt : std::optional{Duration::zero()});
    }
  }
}

void log_urls(domain::RunningDomain& domain) {
  const std::string& address = domain.address();
  const std::string host = address.find(':') == std::string::npos ? address : "[" + address + "]";
  for (const deployment::Deployed& each : domain.life_cycle().table().all()) {
    if (!each.running) continue;
    for (const descriptors::Module& module : each.descriptor->modules) {
      if (!module.web) continue;
      domain.runtime().log.info("{} answers at {}://{}:{}{}/", each.manifest.name, domain.scheme(), host, domain.port(),
                                module.context_root.value);
    }
  }
}

Thread start_daemon_thread(const std::string& name, std::function<void()> body) {
  return ThreadFactory{{.group = name, .name_pattern = name}}.start(std::move(body));
}

/// Runs no destructors, because a stuck thread may still be using anything.
[[noreturn]] void end_process(int code, const DaemonOptions& options) {
  if (!options.supervisor) options.before_exit();
  std::fflush(nullptr);
  if (&__lsan_do_leak_check != nullptr) __lsan_do_leak_check();
  ::_exit(code);
}

}  // namespace

sigset_t block_operator_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT}) sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  return signals;
}

void run_daemon(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
                Listeners listeners, const DaemonOptions& options, const DaemonListener& on_event) {
  constexpr int descriptors_beside_connections = 1000;
  make_room_for_descriptors(configuration->domain.server.web.max_connections + descriptors_beside_connections,
                            listeners.http);
  const sigset_t signals = block_operator_signals();

  std::optional<domain::RunningDomain> domain;
  std::optional<admin::ControlSocket> control;
  std::optional<admin::HealthPort> health;
  std::optional<deployment::SourceWatcher> watcher;
  Thread signal_thread;
  Thread test_thread;
  std::vector<std::string> failures;
  try {
    domain.emplace(folder, configuration, std::move(listeners.http), std::move(listeners.https), options);
    domain::Runtime& runtime = domain->runtime();
    control.emplace(*domain, std::move(listeners.control), std::move(listeners.admin));
    if (listeners.health) health.emplace(*domain, std::move(listeners.health));
    if (options.watches_sources) watcher.emplace(domain->life_cycle(), runtime.workers);
    signal_thread = start_daemon_thread("signals", [&] { handle_signals(*domain, signals, options.supervisor); });

    domain->serve(options.previous_crash,
                  options.needs_every_application ? deployment::StartRule::as_given : deployment::StartRule::as_stored);
    if (options.needs_every_application) failures = domain->wait_for_applications();
    if (watcher && failures.empty()) {
      threads::submit_function(deployment::thread_per_task(runtime.workers, "watch"), runtime.log,
                               "watching the sources", [&watcher] { watcher->run(); });
    }
    if (options.test_channel >= 0 && failures.empty()) {
      test_thread = start_daemon_thread("test", [&] { serve_test_channel(*domain, options.test_channel); });
    }
  } catch (const std::exception& error) {
    if (domain) domain->runtime().logging.flush();
    on_event({DaemonEvent::failed, error.what()});
    end_process(EXIT_FAILURE, options);
  }
  if (failures.empty()) {
    domain->runtime().log.info("Reeve {} serves {} on {} port {}", REEVE_VERSION, folder.root().string(),
                               domain->address(), domain->port());
    if (options.needs_every_application) log_urls(*domain);
    on_event({.daemon = ::getpid()});
  } else {
    // The applications that did start are stopped in order.
    domain->runtime().logging.flush();
    on_event({DaemonEvent::failed, descriptors::join(failures, "\n")});
    domain->request_shutdown();
  }

  const domain::ShutdownReport report = domain->run_until_shutdown(
      [&](bool failed) { on_event({DaemonEvent::stopping, failed ? "its server-failure-trigger has tripped" : ""}); });
  std::error_code already_gone;
  std::filesystem::remove(folder.control_socket(), already_gone);
  control->close(Clock::now() + std::chrono::seconds{1});
  domain->runtime().logging.flush();
  // A service manager would undo the operator's shutdown if abandoned work counted as a failure.
  const bool has_failed =
      report.failed || !failures.empty() || (!report.abandoned.empty() && !options.under_service_manager);
  end_process(has_failed ? EXIT_FAILURE : EXIT_SUCCESS, options);
}

}  // namespace reeve::daemon
