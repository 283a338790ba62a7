#include "server/cli/serving.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/admin/api/replies.hpp"
#include "server/cli/output.hpp"
#include "server/daemon/supervisor.hpp"
#include "server/http/listener.hpp"
#include "server/support/errors.hpp"

namespace reeve::cli {
namespace {

/// A server that was killed a moment ago may not have let go yet.
constexpr std::chrono::seconds patience_for_lock{2};

daemon::Listeners open_listeners(const deployment::DomainFolder& folder, const descriptors::Server& server,
                                 const Ports& ports) {
  return {domain::open_web_listener(server, ports.web.value_or(server.listen_port)),
          http::listen_unix(folder.control_socket()), domain::open_tls_listener(server),
          domain::open_admin_listener(server),
          ports.health ? http::listen_tcp(server.listen_address, *ports.health) : UniqueFd{}};
}

std::string service_manager_socket() { return descriptors::process_environment("NOTIFY_SOCKET").value_or(""); }

/// As sd_notify(3) does.
void tell_service_manager(std::string_view state) {
  std::string path = service_manager_socket();
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  if (path[0] == '@') path[0] = '\0';
  path.copy(address.sun_path, path.size());
  ::sendto(UniqueFd{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)}.get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address),
           static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

void redirect(int stream, const std::filesystem::path& file, int flags) {
  const UniqueFd opened{::open(file.c_str(), flags | O_CLOEXEC, 0644)};
  if (!opened || ::dup2(opened.get(), stream) < 0) throw_errno("cannot open " + file.string());
}

/// Forks. In the child, which has left the terminal, it returns the pipe on which to say how the start went.
UniqueFd detach(const deployment::DomainFolder& folder, json::object& child_reply) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe");
  const UniqueFd from_child{ends[0]};
  UniqueFd to_parent{ends[1]};
  create_directories(folder.logs());
  const pid_t child = ::fork();
  if (child < 0) throw_errno("cannot fork");
  if (child == 0) {
    ::setsid();
    redirect(STDERR_FILENO, folder.logs() / "server.err", O_WRONLY | O_CREAT | O_APPEND);
    redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    return to_parent;
  }
  to_parent = {};
  std::string said;
  for (char byte = 0; ::read(from_child.get(), &byte, 1) == 1 && byte != '\n';) said += byte;
  if (said.empty()) throw std::runtime_error{"the server ended while it was starting; see " + folder.logs().string()};
  child_reply = admin::parse_object(said);
  return {};
}

}  // namespace

UniqueFd take_domain(const deployment::DomainFolder& folder) {
  if (auto lock = folder.lock(Clock::now() + patience_for_lock)) return std::move(*lock);
  throw std::runtime_error{
      fmt::format("a server is already running in {}: 'reeve status' shows it, and 'reeve shutdown' ends it",
                  folder.root().string())};
}

PreparedServer prepare_server(const deployment::DomainFolder& folder, const std::optional<std::string>& server,
                              const Ports& ports, descriptors::Diagnostics& diagnostics) {
  const auto configuration = read_configuration(folder, deployment::domain_options(server, true), diagnostics);
  deployment::require_no_errors(diagnostics, "the server does not start");
  return {configuration, take_domain(folder), open_listeners(folder, configuration->domain.server, ports)};
}

json::object serve_domain(const Command& command, const deployment::DomainFolder& folder, const Ports& ports,
                          daemon::DaemonOptions options, descriptors::Diagnostics& diagnostics) {
  options.server = command.value("server");
  options.trial_command = trial_command();
  options.under_service_manager = !service_manager_socket().empty();
  PreparedServer prepared = prepare_server(folder, options.server, ports, diagnostics);
  const deployment::ConfigurationRef& configuration = prepared.configuration;
  daemon::Listeners& listeners = prepared.listeners;
  json::object reply{{"domain", folder.root().string()},
                     {"address", configuration->domain.server.listen_address},
                     {"scheme", domain::scheme_of(configuration->domain.server)},
                     {"port", http::bound_port(listeners.http)}};
  if (listeners.health) reply["health_port"] = http::bound_port(listeners.health);
  UniqueFd to_parent;
  if (command.has("detach")) {
    to_parent = detach(folder, reply);
    if (!to_parent) return reply;
  }
  print(stderr, diagnostics.to_string());
  const daemon::DaemonListener on_event = [&](const daemon::DaemonEvent& event) {
    if (event.kind != daemon::DaemonEvent::failed)
      tell_service_manager(event.kind == daemon::DaemonEvent::serving ? "READY=1" : "STOPPING=1");
    if (event.kind == daemon::DaemonEvent::stopping) return;
    reply["pid"] = event.daemon;
    if (event.daemon != ::getpid()) reply["supervisor_pid"] = ::getpid();
    if (event.kind == daemon::DaemonEvent::failed) reply = {{"error", event.failure}};
    const std::string line = json::serialize(reply) + "\n";
    if (to_parent) {
      std::ignore = ::write(std::exchange(to_parent, {}).get(), line.data(), line.size());
    } else if (command.has("json")) {
      print(stdout, line);
    } else if (event.kind == daemon::DaemonEvent::failed) {
      print(stderr, fmt::format("reeve: {}\n", event.failure));
    }
  };
  if (command.has("no-supervisor")) daemon::run_daemon(folder, configuration, std::move(listeners), options, on_event);
  daemon::supervise(folder, configuration, std::move(listeners), options, on_event);
}

}  // namespace reeve::cli
