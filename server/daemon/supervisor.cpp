#include "server/daemon/supervisor.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>

#include <reeve/detail/wire.hpp>

#include "server/daemon/crash_history.hpp"
#include "server/support/errors.hpp"

namespace reeve::daemon {
namespace {

constexpr std::string_view event_mark = "news";

/// If the very first start dies so often in a row, with no application to suspect, it will not get better.
constexpr int most_failed_starts = 5;

void tell_operator(const std::string& text) { std::fputs((text + "\n").c_str(), stderr); }

class Supervisor {
 public:
  Supervisor(const deployment::DomainFolder& folder, Listeners listeners, DaemonOptions options,
             const DaemonListener& on_event)
      : folder_(folder),
        listeners_(std::move(listeners)),
        options_(std::move(options)),
        on_event_(on_event),
        history_(folder) {
    sigset_t signals = block_operator_signals();
    sigaddset(&signals, SIGCHLD);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    signals_ = UniqueFd{::signalfd(-1, &signals, SFD_CLOEXEC)};
    if (!signals_) throw_errno("cannot watch for signals");
  }

  /// Returns the process's exit code. Throws if the last server has crashed, or if none has ever served.
  int run(const deployment::ConfigurationRef& first) {
    deployment::ConfigurationRef configuration = first;
    for (int failed_starts = 0;;) {
      const TimePoint began = Clock::now();
      start(configuration);
      const ServerDeath death{watch(), active_calls_->versions(), Clock::now()};
      const host::ProcessExit& exit = death.exit;
      if (is_ending_ && WIFEXITED(exit.wait_status) && !exit.crash) return WEXITSTATUS(exit.wait_status);

      // A server that has said why it cannot start has not crashed.
      if (!has_refused_to_start_) {
        failed_starts = history_.note(death) || has_served_ ? 0 : failed_starts + 1;
        options_.previous_crash = history_.previous_crash();
      }
      if (is_ending_ && is_asked_to_end_ && options_.under_service_manager) return EXIT_SUCCESS;
      if (is_ending_ || options_.test_channel >= 0 || failed_starts == most_failed_starts)
        throw std::runtime_error{options_.previous_crash.record};
      if (!pause_until(Clock::now() + history_.next_pause(death.time - began))) return EXIT_SUCCESS;
      configuration = domain::with_listeners_of(*first, *applied_configuration(configuration));
    }
  }

 private:
  /// The configuration that was applied last. The files may hold an edit that the operator is still making.
  deployment::ConfigurationRef applied_configuration(const deployment::ConfigurationRef& otherwise) const {
    descriptors::Diagnostics diagnostics;
    try {
      descriptors::DomainOptions options = deployment::domain_options(options_.server, true);
      const deployment::ConfigFile file{folder_};
      options.config_text = file.last_applied();
      auto applied = read_configuration(folder_, options, diagnostics, file.applied_resources());
      if (!diagnostics.has_errors()) return applied;
    } catch (const std::exception& error) {
      diagnostics.error({}, error.what());
    }
    tell_operator(diagnostics.to_string() + "reeve: the server starts with an earlier configuration");
    return otherwise;
  }

  /// Returns false if the operator ends the supervisor meanwhile.
  bool pause_until(TimePoint end) {
    pollfd watched{.fd = signals_.get(), .events = POLLIN};
    for (TimePoint now = Clock::now(); now < end && !is_ending_; now = Clock::now()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(end - now);
      if (::poll(&watched, 1, static_cast<int>(left.count())) > 0) read_signal();
      reap_children();
    }
    return !is_ending_;
  }

  /// Returns the signal to pass on to the server, or 0.
  int read_signal() {
    signalfd_siginfo info{};
    if (::read(signals_.get(), &info, sizeof info) <= 0 || info.ssi_signo == SIGCHLD) return 0;
    if (info.ssi_signo == SIGTERM || info.ssi_signo == SIGINT) begin_ending();
    if (info.ssi_signo == SIGQUIT && info.ssi_code == SI_KERNEL) return 0;  // the terminal has told the server too
    return static_cast<int>(info.ssi_signo);
  }

  /// The sockets are closed here before the server hears of it. Otherwise they could outlive the server's copies for a
  /// moment, and take connections that nobody would accept.
  void begin_ending() {
    is_ending_ = is_asked_to_end_ = true;
    listeners_ = {};
  }

  /// Returns the server's wait status if it has ended. Any other child is an orphan.
  std::optional<int> reap_children() const {
    std::optional<int> of_server;
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child_) of_server = status;
    }
    return of_server;
  }

  void start(const deployment::ConfigurationRef& configuration) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot open a socket");
    from_child_ = UniqueFd{ends[0]};
    const UniqueFd to_parent{ends[1]};
    const pid_t parent = ::getpid();
    has_refused_to_start_ = false;
    active_calls_.emplace();
    child_ = ::fork();
    if (child_ < 0) throw_errno("cannot fork");
    if (child_ > 0) return;

    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(EXIT_FAILURE);
    from_child_ = {};
    signals_ = {};
    active_calls_->record_this_process();
    host::report_crashes_to(to_parent.get());
    run_daemon(folder_, configuration, std::move(listeners_), options_, [&to_parent](const DaemonEvent& event) {
      const std::string message =
          wire::pack(event_mark, event.kind, event.failure.substr(0, host::crash_record_size / 2));
      ::send(to_parent.get(), message.data(), message.size(), MSG_NOSIGNAL);
    });
  }

  host::ProcessExit watch() {
    host::ProcessExit ending;
    std::array<pollfd, 3> watched{{{.fd = signals_.get(), .events = POLLIN},
                                   {.fd = from_child_.get(), .events = POLLIN},
                                   {.fd = options_.test_channel, .events = POLLRDHUP}}};
    std::optional<int> wait_status = reap_children();
    for (; !wait_status; wait_status = reap_children()) {
      ::poll(watched.data(), watched.size(), -1);
      if (watched[1].revents != 0 && !read_message(ending)) watched[1].fd = -1;
      if (const int signal = watched[0].revents != 0 ? read_signal() : 0) ::kill(child_, signal);
      if (watched[2].revents != 0) {
        watched[2].fd = -1;
        begin_ending();
        ::kill(child_, SIGTERM);
      }
    }
    ending.wait_status = *wait_status;
    while (read_message(ending)) {
    }
    return ending;
  }

  /// Reads a crash record or an event from the server. Returns false if there is none.
  bool read_message(host::ProcessExit& ending) {
    std::string message(host::crash_record_size, '\0');
    const ssize_t size = ::recv(from_child_.get(), message.data(), message.size(), MSG_DONTWAIT);
    if (size <= 0) return false;
    message.resize(size);
    if (auto crash = host::read_crash(message)) {
      ending.crash = std::move(crash);
    } else if (message.starts_with(wire::pack(event_mark))) {
      const auto [mark, kind, failure] = wire::Reader{message}.read<wire::Text, DaemonEvent::Kind, std::string>();
      handle_event({kind, failure, child_});
    }
    return true;
  }

  void handle_event(const DaemonEvent& event) {
    if (event.kind == DaemonEvent::serving) {
      options_.needs_every_application = false;
      if (!std::exchange(has_served_, true)) on_event_(event);
    } else if (event.kind == DaemonEvent::failed && has_served_) {
      // The cause, such as a full disk, may pass.
      has_refused_to_start_ = true;
      tell_operator("reeve: the server cannot start, and is tried again: " + event.failure);
    } else {
      const bool was_ending = std::exchange(is_ending_, true);
      if (event.kind == DaemonEvent::stopping && event.failure.empty() && !was_ending) is_asked_to_end_ = true;
      listeners_ = {};  // so that new connections are refused, and not left waiting
      on_event_(event);
    }
  }

  const deployment::DomainFolder& folder_;
  Listeners listeners_;
  DaemonOptions options_;
  const DaemonListener& on_event_;
  CrashHistory history_;
  UniqueFd signals_;
  bool has_served_ = false;
  bool is_ending_ = false;        ///< no further server is to be started
  bool is_asked_to_end_ = false;  ///< and the operator is the cause of that

  // The present server.
  pid_t child_ = 0;
  UniqueFd from_child_;
  std::optional<containers::ActiveCalls> active_calls_;
  bool has_refused_to_start_ = false;
};

}  // namespace

void supervise(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
               Listeners listeners, DaemonOptions options, const DaemonListener& on_event) {
  options.supervisor = ::getpid();
  int code = EXIT_FAILURE;
  try {
    code = Supervisor{folder, std::move(listeners), options, on_event}.run(configuration);
  } catch (const std::exception& error) {
    on_event({DaemonEvent::failed, error.what()});
  }
  options.before_exit();
  ::_exit(code);
}

}  // namespace reeve::daemon
