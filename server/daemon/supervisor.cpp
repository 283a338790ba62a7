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

#include <reeve/detail/wire.hpp>

#include "server/deployment/lifecycle/recovery.hpp"
#include "server/support/errors.hpp"

namespace reeve::daemon {
namespace {

constexpr std::string_view event_mark = "news";

/// A server that dies so often in a row before it serves, with no application to blame, will not get better.
constexpr int most_failed_starts = 5;

class Supervisor {
 public:
  Supervisor(const deployment::DomainFolder& folder, Listeners listeners, domain::ServeOptions options,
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

  int run(const deployment::ConfigurationRef& first) {
    deployment::ConfigurationRef configuration = first;
    for (int failed_starts = 0;;) {
      start(configuration);
      const host::ProcessExit ending = watch();
      if (is_ending_ && WIFEXITED(ending.wait_status) && !ending.crash) return WEXITSTATUS(ending.wait_status);

      const bool is_explained = history_.note(ending, Clock::now());
      options_.previous_crash = history_.previous_crash();
      failed_starts = is_serving_ || is_explained ? 0 : failed_starts + 1;
      if (is_ending_ || failed_starts == most_failed_starts) throw std::runtime_error{options_.previous_crash.record};
      configuration = domain::with_listeners_of(*first, *applied_configuration(configuration));
    }
  }

 private:
  /// A crash is no occasion to apply an edit that the operator may still be making.
  deployment::ConfigurationRef applied_configuration(const deployment::ConfigurationRef& otherwise) const {
    descriptors::DomainOptions options = deployment::domain_options(options_.server, true);
    const deployment::ConfigFile file{folder_};
    options.config_text = file.last_applied();
    descriptors::Diagnostics diagnostics;
    auto applied = read_configuration(folder_, options, diagnostics, file.applied_resources());
    if (!diagnostics.has_errors()) return applied;
    std::fputs((diagnostics.to_string() + "reeve: the server starts with an earlier configuration\n").c_str(), stderr);
    return otherwise;
  }

  void start(const deployment::ConfigurationRef& configuration) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot open a socket");
    from_child_ = UniqueFd{ends[0]};
    const UniqueFd to_parent{ends[1]};
    const pid_t parent = ::getpid();
    is_serving_ = false;
    child_ = ::fork();
    if (child_ < 0) throw_errno("cannot fork");
    if (child_ > 0) return;

    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::_exit(EXIT_FAILURE);
    from_child_ = {};
    signals_ = {};
    host::report_crashes_to(to_parent.get());
    run_daemon(folder_, configuration, std::move(listeners_), options_, [&to_parent](const DaemonEvent& event) {
      const std::string message =
          wire::pack(event_mark, event.kind, event.failure.substr(0, host::crash_record_size / 2));
      ::send(to_parent.get(), message.data(), message.size(), MSG_NOSIGNAL);
    });
  }

  host::ProcessExit watch() {
    host::ProcessExit ending;
    std::array<pollfd, 2> watched{
        {{.fd = signals_.get(), .events = POLLIN}, {.fd = from_child_.get(), .events = POLLIN}}};
    while (::waitpid(child_, &ending.wait_status, WNOHANG) == 0) {
      ::poll(watched.data(), watched.size(), -1);
      if (watched[1].revents != 0 && !read_message(ending)) watched[1].fd = -1;
      signalfd_siginfo signal{};
      if (watched[0].revents == 0 || ::read(signals_.get(), &signal, sizeof signal) <= 0) continue;
      if (signal.ssi_signo == SIGCHLD) continue;
      is_ending_ = is_ending_ || signal.ssi_signo != SIGHUP;
      ::kill(child_, static_cast<int>(signal.ssi_signo));
    }
    while (read_message(ending)) {
    }
    return ending;
  }

  /// False if there is none.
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
    is_serving_ = is_serving_ || event.kind == DaemonEvent::serving;
    if (event.kind != DaemonEvent::serving) {
      is_ending_ = true;
      listeners_ = {};  // so that new connections are refused, and not left waiting
    }
    if (event.kind != DaemonEvent::serving || !std::exchange(has_served_, true)) on_event_(event);
  }

  const deployment::DomainFolder& folder_;
  Listeners listeners_;
  domain::ServeOptions options_;
  const DaemonListener& on_event_;
  deployment::CrashHistory history_;
  UniqueFd signals_;
  bool has_served_ = false;
  bool is_ending_ = false;

  pid_t child_ = 0;
  UniqueFd from_child_;
  bool is_serving_ = false;
};

}  // namespace

void supervise(const deployment::DomainFolder& folder, const deployment::ConfigurationRef& configuration,
               Listeners listeners, domain::ServeOptions options, const DaemonListener& on_event) {
  options.supervisor = ::getpid();
  try {
    ::_exit(Supervisor{folder, std::move(listeners), std::move(options), on_event}.run(configuration));
  } catch (const std::exception& error) {
    on_event({DaemonEvent::failed, error.what()});
    ::_exit(EXIT_FAILURE);
  }
}

}  // namespace reeve::daemon
