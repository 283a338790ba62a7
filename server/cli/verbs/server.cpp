// `serve` and `shutdown`.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/admin/api/replies.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/verbs.hpp"
#include "server/daemon/supervisor.hpp"
#include "server/http/listener.hpp"
#include "server/support/errors.hpp"

namespace reeve::cli {
namespace {

/// A server that was killed a moment ago may not have let go yet.
constexpr std::chrono::seconds patience_for_lock{2};

UniqueFd take_domain(const deployment::DomainFolder& folder) {
  if (auto lock = folder.lock(Clock::now() + patience_for_lock)) return std::move(*lock);
  throw std::runtime_error{
      fmt::format("a server is already running in {}: 'reeve status' shows it, and 'reeve shutdown' ends it",
                  folder.root().string())};
}

daemon::Listeners open_listeners(const deployment::DomainFolder& folder, const descriptors::Server& server,
                                 std::optional<std::uint16_t> port) {
  return {domain::open_web_listener(server, port.value_or(server.listen_port)),
          http::listen_unix(folder.control_socket()), domain::open_tls_listener(server),
          domain::open_admin_listener(server)};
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

json::object serve_domain(const Command& command, std::optional<std::uint16_t> port,
                          descriptors::Diagnostics& diagnostics) {
  const deployment::DomainFolder folder = command.domain();
  const domain::ServeOptions options{.server = command.value("server"),
                                     .trial_command = trial_command(),
                                     .under_service_manager = !service_manager_socket().empty()};
  const auto configuration = read_configuration(folder, deployment::domain_options(options.server, true), diagnostics);
  deployment::require_no_errors(diagnostics, "the server does not start");

  const UniqueFd lock = take_domain(folder);
  daemon::Listeners listeners = open_listeners(folder, configuration->domain.server, port);
  json::object reply{{"domain", folder.root().string()},
                     {"address", configuration->domain.server.listen_address},
                     {"scheme", domain::scheme_of(configuration->domain.server)},
                     {"port", http::bound_port(listeners.http)}};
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

json::object serve(const Command& command) {
  const auto port = command.port();
  return admin::attempt(
      [&](descriptors::Diagnostics& diagnostics) { return serve_domain(command, port, diagnostics); });
}

std::string show_serving(const json::object& reply) {
  return fmt::format("Reeve serves {} at {} (process {}).\n", cell(reply.at("domain")), server_url(reply),
                     cell(reply.at("pid")));
}

json::object shut_down_server(const Command& command) {
  json::object request{{"force", command.has("force")}};
  if (const auto seconds = command.number("timeout", longest_timeout)) request["timeout"] = *seconds;
  const deployment::DomainFolder folder = command.domain();
  json::object reply = ask(folder, "/shutdown", request);
  // The lock is free once the process has ended, unless a service manager has started another.
  if (!reply.contains("error")) folder.lock(Clock::now() + std::chrono::seconds{10});
  return reply;
}

std::string show_shut_down(const json::object& reply) {
  std::string text;
  for (const json::value& work : reply.at("abandoned").as_array()) text += fmt::format("Abandoned: {}\n", cell(work));
  return text + "The server has shut down.\n";
}

}  // namespace

std::string server_url(const json::object& reply) {
  const std::string address = cell(reply.at("address"));
  return fmt::format("{}://{}:{}", reply.contains("scheme") ? text_at(reply, "scheme") : "http",
                     address.find(':') == std::string::npos ? address : "[" + address + "]", cell(reply.at("port")));
}

std::vector<Verb> server_verbs() {
  return {
      {"serve",
       "",
       "Run the domain's server",
       {{"port", "N", "listen on this port instead of config.xml's; 0 takes any free one"},
        {"server", "NAME", "which of config.xml's servers this is"},
        {"detach", "", "go on in the background, and return once it serves"},
        {"no-supervisor", "", "run in one process, for a debugger; a crash is then not recovered from"}},
       serve,
       show_serving},
      {"shutdown",
       "",
       "End the server once its work has ended",
       {{"timeout", "S", "seconds to wait; else config.xml's graceful-shutdown-timeout"}, {"force", "", "do not wait"}},
       shut_down_server,
       show_shut_down}};
}

}  // namespace reeve::cli
