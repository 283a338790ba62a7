// A module that asks for more and more of one thing. Each servlet takes `count`, and says how far it got.
#include <malloc.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/system/modules/latch.hpp"

namespace {

using namespace std::chrono_literals;

std::mutex kept_mutex;
std::vector<reeve::WorkItem<void>> kept_items;
std::vector<reeve::WorkManager> kept_managers;
std::vector<reeve::Timer> kept_timers;
std::atomic<int> names_used{0};

int number(reeve::Request& request, std::string_view name) {
  return std::stoi(std::string{request.parameter(name).value_or("1")});
}

/// Replies with the number of calls of `take` that succeeded, and then with the reason why the next was rejected.
auto repeating(const std::function<void()>& take) {
  return [take](reeve::Request& request, reeve::Response& response) {
    const std::lock_guard lock{kept_mutex};
    const int count = number(request, "count");
    int taken = 0;
    std::string refusal;
    try {
      for (; taken < count; ++taken) take();
    } catch (const reeve::Rejected& rejected) {
      refusal = std::string{" "} + rejected.what();
    }
    response.write(std::to_string(taken) + refusal);
  };
}

reeve::WorkManager default_manager() { return reeve::lookup<reeve::WorkManager>("default"); }

void start_daemon() { kept_items.push_back(default_manager().schedule_daemon(wait_for_release)); }

void start_timer() {
  static const auto timers = reeve::lookup<reeve::TimerManager>("default");
  kept_timers.push_back(timers.schedule(24h, [] {}));
}

void use_new_names() {
  const std::string name = "name-" + std::to_string(++names_used);
  std::ignore = reeve::lookup<reeve::WorkManager>(name);
  std::ignore = reeve::lookup<reeve::TimerManager>(name);
  reeve::logger(name).debug("below the level");
}

void give_all_back() {
  for (const auto& item : kept_items) item.release();
  for (const auto& timer : kept_timers) timer.cancel();
  reeve::wait_for_all(kept_items);
  kept_items.clear();
  kept_timers.clear();
  kept_managers.clear();
}

void throw_in_work(const std::string& text, bool asks) {
  // The work waits at the latch, so that it throws only after its item has been kept.
  kept_items.push_back(default_manager().schedule([text] {
    hold_at_latch(text);
    throw std::runtime_error{text};
  }));
  try {
    if (asks) kept_items.back().get();
  } catch (const std::runtime_error&) {
    tell("caught");
  }
}

/// Stores `bytes` bytes in the session if that is given, and replies with the number that it holds.
void use_session(reeve::Request& request, reeve::Response& response) {
  const reeve::Session session = request.session();
  if (request.parameter("bytes")) session.set("value", std::string(number(request, "bytes"), 'x'));
  response.write(std::to_string(session.get("value").value_or("").size()));
}

}  // namespace

REEVE_MODULE(registry) {
  registry.servlet("Daemons", "/daemons", repeating(start_daemon));
  registry.servlet("Timers", "/timers", repeating(start_timer));
  registry.servlet("Handles", "/handles", repeating([] { kept_managers.push_back(default_manager()); }));
  registry.servlet("Names", "/names", repeating(use_new_names));
  registry.servlet("Flood", "/flood", repeating([] { reeve::logger().info(std::string(4096, 'x')); }));
  registry.servlet("Errors", "/errors", repeating([] { reeve::logger().error("important"); }));
  registry.servlet("GiveBack", "/give-back", repeating(give_all_back));
  registry.servlet("Asked", "/asked", repeating([] { throw_in_work("out of paper", true); }));
  registry.servlet("Unasked", "/unasked", repeating([] { throw_in_work("out of ink", false); }));
  registry.servlet("Session", "/session", use_session);
  registry.servlet("Heap", "/heap", [](reeve::Request&, reeve::Response& response) {
    response.write(std::to_string(::mallinfo2().uordblks));
  });
  registry.on_stop([] { kept_items.clear(); });
}
