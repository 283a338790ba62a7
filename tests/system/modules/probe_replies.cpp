// Replies that are hard on the server.
#include <sys/socket.h>

#include "tests/system/modules/probe.hpp"

namespace {

std::string stream_for_ever(const Exchange& exchange) {
  for (;;) {
    exchange.response.write(std::string(1000, 'x'));
    exchange.response.flush();
  }
}

/// Only for an isolated probe. Its answer still reaches the server, whose next call then finds the process gone.
std::string fail_and_stop_listening(const Exchange& exchange) {
  tell("ran");
  exchange.response.set_status(500);
  for (int descriptor = 4; descriptor < 32; ++descriptor) ::shutdown(descriptor, SHUT_RD);
  return {};
}

std::string challenge(const Exchange& exchange) {
  exchange.response.set_status(401);
  exchange.response.set_header("WWW-Authenticate", "Bearer");
  exchange.response.set_header("Content-Type", "application/json");
  exchange.response.set_cookie("token", "", {.max_age = std::chrono::seconds{0}});
  exchange.request.session().set("value", "kept");
  return {};
}

}  // namespace

Actions reply_actions() {
  return {{"endless", stream_for_ever},
          {"fail-and-stop-listening", fail_and_stop_listening},
          {"challenge", challenge},
          {"body-size", [](const Exchange& exchange) { return std::to_string(exchange.request.body().size()); }}};
}
