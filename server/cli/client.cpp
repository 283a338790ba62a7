#include "server/cli/client.hpp"

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/admin/api/replies.hpp"
#include "server/http/client.hpp"

namespace reeve::cli {

json::object ask(const deployment::DomainFolder& domain, std::string_view route, const json::object& request,
                 const std::function<void(const json::object&)>& on_progress) {
  std::string unread;
  json::object reply;
  const auto read_lines = [&](std::string_view piece) {
    const std::size_t searched = unread.size();
    unread += piece;
    for (std::size_t end = unread.find('\n', searched); end != std::string::npos; end = unread.find('\n')) {
      reply = admin::parse_object(std::string_view{unread}.substr(0, end));
      unread.erase(0, end + 1);
      if (on_progress && reply.contains("progress")) on_progress(reply.at("progress").as_object());
    }
  };
  try {
    const http::ClientReply refusal = http::call(
        domain.control_socket(),
        {.method = "POST", .target = std::string{route}, .body = json::serialize(request), .on_piece = read_lines});
    if (refusal.status == 200) return reply;
    if (refusal.body.starts_with('{')) return admin::parse_object(refusal.body);
    return {{"error", fmt::format("the server refused the call with status {}", refusal.status)}};
  } catch (const http::NoServer&) {
    throw http::NoServer{
        fmt::format("no server is running in {}: start one with 'reeve serve'", domain.root().string())};
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{fmt::format("{}. If the server has crashed, {} says why", error.what(),
                                         (domain.logs() / "crashes.log").string())};
  }
}

json::object ask_or_do(const deployment::DomainFolder& domain, std::string_view route, const json::object& request,
                       const std::function<json::object()>& offline) {
  // Try both repeatedly: the lock may be held by a server that is not listening yet, or briefly by another command.
  for (const TimePoint deadline = Clock::now() + std::chrono::seconds{10}; Clock::now() < deadline;) {
    try {
      return ask(domain, route, request);
    } catch (const http::NoServer&) {
      if (const auto lock = domain.lock(Clock::now() + std::chrono::milliseconds{100})) return offline();
    }
  }
  throw std::runtime_error{fmt::format("{} is locked by a process that does not answer", domain.state().string())};
}

}  // namespace reeve::cli
