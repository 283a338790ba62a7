// Schedules calendar timers: at its start from its context parameters, and later from a request's parameters. Each run
// waits at the latch under the label "NAME DUE-TIME LABEL", with the due time in milliseconds since 1970.

#include <chrono>
#include <functional>
#include <string>

#include "tests/system/modules/latch.hpp"

namespace {

using Parameters = std::function<std::string(std::string_view)>;

reeve::Timer schedule(const Parameters& given, const std::string& name) {
  const auto run = [name](const reeve::Timer& timer) {
    const auto due = timer.scheduled_time().value_or(std::chrono::system_clock::time_point{}).time_since_epoch();
    hold_at_latch(name + " " + std::to_string(due / std::chrono::milliseconds{1}) + " " + setting("label"));
  };
  const auto timers = reeve::lookup<reeve::TimerManager>("jobs");
  const reeve::TimerOptions options{.name = name, .one_member = !given("one_member").empty()};
  if (!given("rate").empty()) {
    return timers.schedule_at_fixed_rate(std::chrono::seconds{0}, std::chrono::seconds{std::stoi(given("rate"))}, run);
  }
  if (given("every").empty()) return timers.schedule_cron(given("cron"), given("zone"), run, options);
  return timers.schedule_every(std::chrono::milliseconds{std::stoi(given("every"))}, run, options);
}

/// With `count`, the names are numbered.
void schedule_all(const Parameters& given) {
  const int count = given("count").empty() ? 1 : std::stoi(given("count"));
  for (int number = 0; number < count; ++number) {
    const bool is_numbered = count > 1 && !given("timer").empty();
    const reeve::Timer timer = schedule(given, given("timer") + (is_numbered ? std::to_string(number) : ""));
    if (!given("cancel").empty()) timer.cancel();
  }
}

}  // namespace

REEVE_MODULE(registry) {
  registry.on_start([] {
    if (!setting("timer").empty()) schedule_all(setting);
  });
  registry.get("/schedule", [](reeve::Request& request, reeve::Response& response) {
    try {
      schedule_all([&request](std::string_view name) { return std::string{request.parameter(name).value_or("")}; });
      response.write("scheduled");
    } catch (const reeve::Error& error) {
      response.write(error.what());
    }
  });
}
