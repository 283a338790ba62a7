// A module of replies that stay open: deferred ones, event streams and WebSockets.
#include <chrono>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include <reeve/reeve.hpp>

#include "tests/system/modules/latch.hpp"

namespace {

using reeve::Request;
using reeve::Response;
using reeve::WebSocket;
using std::chrono::milliseconds;

std::mutex kept_mutex;
std::deque<reeve::Reply> kept_replies;
std::vector<reeve::EventStream> kept_streams;
std::vector<WebSocket> kept_sockets;

std::string query(const Request& request, std::string_view name) { return request.parameter_or(name, ""); }

void keep_reply(Request& request, Response& response) {
  response.set_header("X-Early", "yes");
  reeve::Reply reply =
      request.parameter("ms") ? response.defer(milliseconds{request.parameter<int>("ms")}) : response.defer();
  const std::lock_guard lock{kept_mutex};
  kept_replies.push_back(std::move(reply));
}

/// Acts on the oldest reply that is kept.
void use_reply(Request& request, Response& response) {
  const std::lock_guard lock{kept_mutex};
  const std::string_view verb = request.path_parameter("verb");
  if (verb == "count") return response.write(std::to_string(kept_replies.size()));
  if (verb == "cancelled") return response.write(kept_replies.at(0).cancelled() ? "yes" : "no");
  if (verb == "end") {
    kept_replies.at(0).set_status(201);
    kept_replies.at(0).set_header("X-Late", query(request, "header"));
    kept_replies.at(0).end("late");
  }
  kept_replies.pop_front();
}

void register_deferred(reeve::Registry& registry) {
  registry.get("/later", keep_reply).dispatch_policy("api");
  registry.get("/kept/{verb}", use_reply);
  registry.get("/at-once", [](Request&, Response& response) { response.defer().end("at once"); });
  registry.get("/defer-and-throw", [](Request& request, Response& response) {
    keep_reply(request, response);
    throw reeve::HttpError{409};
  });
  registry
      .get("/by-work",
           [](Request&, Response& response) {
             std::ignore = reeve::lookup<reeve::WorkManager>("default").schedule([reply = response.defer()]() mutable {
               hold_at_latch("back end");
               reply.end("by work " + setting("version"));
             });
           })
      .dispatch_policy("api");
  registry.get("/by-timer", [](Request&, Response& response) {
    reeve::Reply reply = response.defer();
    hold_at_latch("before the timer");
    reeve::lookup<reeve::TimerManager>("default").schedule(
        milliseconds{1}, [reply = std::move(reply)]() mutable { reply.end("by timer " + setting("version")); });
  });
}

reeve::EventOptions options_of(const Request& request) {
  reeve::EventOptions options{.name = query(request, "name")};
  if (request.parameter("id")) options.id = query(request, "id");
  return options;
}

void register_streams(reeve::Registry& registry) {
  registry.get("/watch", [](Request& request, Response& response) {
    const reeve::EventStream stream = response.event_stream();
    stream.join(request.parameter_or("group", "news"));
    if (!stream.last_event_id().empty()) stream.send("since " + stream.last_event_id());
    if (request.parameter("fail")) throw reeve::HttpError{403};
    if (request.parameter("throw")) throw std::runtime_error{"out of streams"};
  });
  registry.get("/once", [](Request& request, Response& response) {
    const reeve::EventStream stream = response.event_stream();
    stream.set_retry(milliseconds{2500});
    stream.send(query(request, "data"), options_of(request));
  });
  registry.get("/own", [](Request&, Response& response) {
    const reeve::EventStream stream = response.event_stream();
    stream.send("hello");
    const std::lock_guard lock{kept_mutex};
    kept_streams.push_back(stream);
  });
  registry.get("/own/open", [](Request&, Response& response) {
    const std::lock_guard lock{kept_mutex};
    response.write(kept_streams.at(0).is_open() ? "yes" : "no");
  });
  registry.get("/tell", [](Request& request, Response&) {
    const std::string data =
        query(request, "data") + setting("version") + std::string(request.parameter_or<std::size_t>("pad", 0), '.');
    reeve::broadcast(request.parameter_or("group", "news"), data, options_of(request));
  });
}

void on_message(WebSocket& socket, std::string_view message) {
  if (socket.is_binary()) {
    socket.send_binary(message);
    return;
  }
  if (message.starts_with("hold")) hold_at_latch(message);
  if (message == "throw") throw std::runtime_error{"out of sockets"};
  if (message == "abort") std::abort();
  if (message == "join") socket.join("news");
  if (message == "leave") socket.leave("news");
  if (message == "keep") {
    const std::lock_guard lock{kept_mutex};
    kept_sockets.push_back(socket);
  }
  if (message == "close") socket.close(4001, "as asked");
  if (message == "who") {
    socket.send(std::string{socket.attribute("room").value_or("")} + " " + socket.protocol() + " " +
                reeve::current_caller().value_or(reeve::Caller{"anonymous"}).user + " " +
                reeve::current_work_manager());
  } else {
    socket.send(message);
  }
}

void register_sockets(reeve::Registry& registry) {
  registry.websocket("/echo", on_message).dispatch_policy("api").max_message(100'000);
  registry.websocket("/rooms/{room}", on_message)
      .protocols({"chat.v2", "chat.v1"})
      .allow_origin("https://friend.example")
      .on_open([](WebSocket& socket, Request& handshake) {
        if (handshake.path_parameter("room") == "locked") throw reeve::HttpError{403, "that room is locked"};
        socket.set_attribute("room", handshake.path_parameter("room"));
        socket.send("welcome");
      })
      .on_close([](WebSocket&, int code, std::string_view reason) {
        tell("closed " + std::to_string(code) + " " + std::string{reason});
      });
}

}  // namespace

REEVE_MODULE(registry) {
  register_deferred(registry);
  register_streams(registry);
  register_sockets(registry);
  registry.get("/die", [](Request&, Response&) { std::abort(); });
}
