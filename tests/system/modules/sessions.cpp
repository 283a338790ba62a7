// A module that uses its session in every kind of reply. A request's `do` parameters are its steps, in order.
#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include <reeve/reeve.hpp>

#include "tests/system/modules/latch.hpp"

namespace {

using reeve::Request;
using reeve::Response;

class Steps {
 public:
  Steps(Request& request, Response& response) : session_(request.session()), response_(response) {}

  /// A step is a verb, and perhaps a name and a value, with colons between them.
  void take(const std::string& step) {
    const std::size_t first = std::min(step.find(':'), step.size());
    const std::size_t second = std::min(step.find(':', first + 1), step.size());
    const std::string verb = step.substr(0, first);
    const std::string name = first < step.size() ? step.substr(first + 1, second - first - 1) : "";
    use_session(verb, name, second < step.size() ? step.substr(second + 1) : "");
    use_database(verb);
    use_response(verb, name);
    if (verb == "hold") hold_at_latch(name);
  }

 private:
  void use_session(const std::string& verb, const std::string& name, const std::string& value) {
    if (verb == "get") response_.write(session_.get(name).value_or("-"));
    if (verb == "set") session_.set(name, value);
    if (verb == "fill") session_.set(name, std::string(std::stoul(value), '\0'));
    if (verb == "size") response_.write(std::to_string(session_.get(name).value_or("").size()));
    if (verb == "remove") session_.remove(name);
    if (verb == "invalidate") session_.invalidate();
    if (verb == "change_id") response_.write(session_.change_id());
  }

  void use_database(const std::string& verb) {
    if (verb == "lease") lease_ = std::make_shared<reeve::Lease>(reeve::lookup<reeve::DataSource>("Db").lease());
    if (verb == "begin") lease_->execute("BEGIN");
    if (verb == "other_schema") lease_->execute("CREATE SCHEMA IF NOT EXISTS other; SET search_path TO other");
    if (verb == "commit") lease_->execute("COMMIT");
    if (verb != "bad_sql") return;
    try {
      lease_->execute("SELECT nothing");
    } catch (const reeve::DatabaseError&) {
      response_.write("caught ");
    }
  }

  void use_response(const std::string& verb, const std::string& name) {
    if (verb == "flush") response_.flush();
    if (verb == "file") response_.send_file(name);
    if (verb == "defer") response_.defer().end("deferred");
    if (verb == "stream") stream_ = response_.event_stream();
    if (verb == "event") stream_->send(name);
    if (verb != "hand_over") return;
    reeve::lookup<reeve::WorkManager>("one").schedule([lease = lease_, reply = response_.defer()]() mutable {
      lease->execute("SELECT 1");
      reply.end("by work");
    });
  }

  const reeve::Session session_;
  Response& response_;
  std::shared_ptr<reeve::Lease> lease_;
  std::optional<reeve::EventStream> stream_;
};

void take_steps(Request& request, Response& response, std::string_view parameter) {
  Steps steps{request, response};
  for (const auto& [name, step] : request.parameters()) {
    if (name == parameter) steps.take(std::string{step});
  }
}

}  // namespace

REEVE_MODULE(registry) {
  registry.get("/visits", [](Request& request, Response& response) {
    const std::string visits = std::to_string(std::stoi(request.session().get("visits").value_or("0")) + 1);
    request.session().set("visits", visits);
    response.set_header("X-Member", setting("member"));
    response.write(visits);
  });
  registry.get("/steps", [](Request& request, Response& response) { take_steps(request, response, "do"); });
  registry.filter("After", "/steps", [](Request& request, Response& response, const reeve::Next& next) {
    next();
    take_steps(request, response, "after");
  });
  registry.websocket("/socket", [](reeve::WebSocket&, std::string_view) {})
      .on_open([](reeve::WebSocket& socket, Request& handshake) {
        handshake.session().set("a", "socket");
        socket.send("welcome");
      });
  if (setting("authenticates").empty()) return;
  registry.authenticator([](const Request& head) -> std::optional<reeve::Caller> {
    const auto user = head.session().get("user");
    if (!user) return std::nullopt;
    head.session().set("seen", *user);
    return reeve::Caller{*user, {}, {}};
  });
}
