#include <netinet/in.h>

#include <thread>

#include "tests/system/modules/probe.hpp"

namespace {

std::string echo(const Exchange& exchange) {
  reeve::Request& request = exchange.request;
  std::string lines;
  const auto add = [&](std::string_view name, std::string_view value) {
    lines.append(name).append("=").append(value).append("\n");
  };
  add("method", request.method());
  add("path", request.path());
  add("requested_path", request.requested_path());
  add("context_path", request.context_path());
  add("servlet_path", request.servlet_path());
  add("path_info", request.path_info());
  add("servlet", request.servlet_name());
  add("work_manager", reeve::current_work_manager());
  add("peer", request.peer_address());
  add("scheme", request.scheme());
  add("body", request.body());
  add("header", request.header("x-probe").value_or("-"));
  add("cookie", request.cookie("probe").value_or("-"));
  add("init", request.init_parameter("colour").value_or("-"));
  add("version", setting("version"));
  add("user", reeve::current_caller().value_or(reeve::Caller{"-"}).user);
  add("is_clerk", request.is_in_role("clerk") ? "yes" : "no");
  for (const auto& [name, value] : request.parameters()) add("parameter " + name, value);
  return lines;
}

std::string hold(const Exchange& exchange) {
  hold_at_latch(exchange["label"]);
  return reeve::current_work_manager();
}

std::string call_over_loopback(const Exchange& exchange) {
  const sockaddr_in address{
      AF_INET, htons(static_cast<std::uint16_t>(exchange.number("port"))), {htonl(INADDR_LOOPBACK)}};
  if (!exchange["label"].empty()) hold_at_latch(exchange["label"]);
  const std::string reply = converse(reinterpret_cast<const sockaddr*>(&address), sizeof address,
                                     "GET " + exchange["path"] + " HTTP/1.0\r\n\r\n");
  return reply.substr(std::min(reply.size(), reply.find("\r\n\r\n") + 4));
}

std::string stream(const Exchange& exchange) {
  exchange.response.write("first");
  exchange.response.flush();
  hold_at_latch("streaming");
  return "last";
}

std::string await_cancellation(const Exchange& exchange) {
  tell("watching");
  while (!exchange.request.cancelled()) std::this_thread::sleep_for(std::chrono::milliseconds{2});
  tell("cancelled");
  return "cancelled";
}

std::string leave_thread_destructor(const Exchange& exchange) {
  struct Farewell {
    ~Farewell() { text.assign(100, 'x'); }
    std::string text;
  };
  thread_local Farewell farewell;
  farewell.text = hold(exchange);
  return farewell.text;
}

std::string use_session(const Exchange& exchange) {
  const reeve::Session session = exchange.request.session();
  if (!exchange["set"].empty()) session.set("value", exchange["set"]);
  if (!exchange["end"].empty()) session.invalidate();
  return session.get("value").value_or("-");
}

std::string set_header(const Exchange& exchange) {
  exchange.response.set_status(201);
  exchange.response.set_header("X-Probe", exchange["value"]);
  return "set";
}

std::string set_bare_status(const Exchange& exchange) {
  exchange.response.set_status(static_cast<int>(exchange.number("code")));
  return exchange["text"];
}

std::string write_to_log(const Exchange& exchange) {
  reeve::logger(exchange["category"]).debug("quiet " + exchange["text"]);
  reeve::logger(exchange["category"]).info(exchange["text"]);
  return "logged";
}

}  // namespace

Actions web_actions() {
  return {{"echo", echo},
          {"wm", [](const Exchange&) { return reeve::current_work_manager(); }},
          {"version", [](const Exchange&) { return setting("version"); }},
          {"throw", [](const Exchange&) -> std::string { throw std::runtime_error{"the probe's own failure"}; }},
          {"big", [](const Exchange& exchange) { return std::string(exchange.number("size"), 'x'); }},
          {"role",
           [](const Exchange& exchange) -> std::string {
             return exchange.request.is_in_role(exchange["name"]) ? "yes" : "no";
           }},
          {"status", set_bare_status},
          {"hold", hold},
          {"loopback", call_over_loopback},
          {"stream", stream},
          {"cancellation", await_cancellation},
          {"thread-destructor", leave_thread_destructor},
          {"session", use_session},
          {"header", set_header},
          {"log", write_to_log}};
}
