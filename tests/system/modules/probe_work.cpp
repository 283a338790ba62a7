#include <atomic>
#include <optional>
#include <vector>

#include "tests/system/modules/probe.hpp"

namespace {

using namespace std::chrono_literals;

reeve::WorkManager manager_named(const std::string& name) { return reeve::lookup<reeve::WorkManager>(name); }

reeve::WorkListener listener_for(const std::string& label) {
  return [label](const reeve::WorkEvent& event) {
    constexpr std::array names{"accepted", "rejected", "started", "completed"};
    tell(label + " " + names.at(static_cast<std::size_t>(event.status)));
  };
}

/// Schedules `count` items, waits for them, and names everybody's work manager.
std::string fan_out(const Exchange& exchange) {
  std::vector<reeve::WorkItem<std::string>> items;
  for (int index = 0; index < exchange.number("count"); ++index) {
    items.push_back(manager_named(exchange["on"]).schedule([index, label = exchange["label"]] {
      if (!label.empty()) hold_at_latch(label + std::to_string(index));
      return reeve::current_work_manager() + ":" + reeve::current_caller().value_or(reeve::Caller{"-"}).user;
    }));
  }
  std::string names = reeve::current_work_manager();
  for (const auto& item : items) names += " " + item.get();
  return names;
}

std::string wait_in_a_cycle(const Exchange& exchange) {
  hold_at_latch("cycle");
  try {
    return manager_named(exchange["on"]).schedule([] { return std::string{"ran"}; }).get();
  } catch (const reeve::Deadlock& cycle) {
    return std::string{"deadlock: "} + cycle.what();
  }
}

std::string fail_in_work(const Exchange& exchange) {
  const auto item =
      manager_named(exchange["on"]).schedule([] { throw std::out_of_range{"from the work"}; }, listener_for("failing"));
  try {
    item.get();
    return "nothing was thrown";
  } catch (const std::out_of_range& error) {
    return error.what();
  }
}

std::string wait_with_timeouts(const Exchange& exchange) {
  const reeve::WorkManager manager = manager_named(exchange["on"]);
  const std::vector<reeve::AnyWorkItem> items{manager.schedule_daemon(wait_for_release), manager.schedule([] {})};
  std::string seen = "any=" + std::to_string(reeve::wait_for_any(items).at(0));
  seen += reeve::wait_for_all(items, 10ms) ? " all" : " not-all";
  items[0].release();
  return seen + (reeve::wait_for_all(items) ? " all" : " not-all");
}

/// Leaves work behind that waits at the latch, or with `until=release` for its stop token.
std::string leave_work(const Exchange& exchange) {
  const auto work = [label = exchange["label"], until = exchange["until"]](const std::stop_token& token) {
    until == "release" ? wait_for_release(token) : hold_at_latch(label);
  };
  const reeve::WorkManager manager = manager_named(exchange["on"]);
  const reeve::WorkListener listener = listener_for(exchange["label"]);
  std::ignore = exchange["daemon"].empty() ? manager.schedule(work, listener) : manager.schedule_daemon(work, listener);
  return "scheduled";
}

std::string compute(const Exchange& exchange) {
  const auto used = [] {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
  };
  for (const auto end = used() + std::chrono::milliseconds{exchange.number("ms")}; used() < end;) {
  }
  return reeve::current_work_manager();
}

std::optional<reeve::TimerManager> timers;
std::optional<reeve::Timer> last_timer;
std::mutex timers_mutex;

std::string add_timers(const Exchange& exchange) {
  const std::lock_guard lock{timers_mutex};
  if (!timers) timers = reeve::lookup<reeve::TimerManager>(exchange["on"]);
  const std::string label = exchange["label"];
  const std::chrono::milliseconds delay{exchange.number("ms")};
  reeve::TimerListener listener{[label] { hold_at_latch(label); }};
  if (exchange["count"].empty()) {
    listener.on_cancel([label] { tell(label + " cancelled"); }).on_stop([label] { tell(label + " stopped"); });
  }
  for (int left = exchange["count"].empty() ? 1 : exchange.number("count"); left > 0; --left) {
    if (exchange["repeat"] == "rate") last_timer = timers->schedule_at_fixed_rate(delay, delay, listener);
    if (exchange["repeat"] == "delay") last_timer = timers->schedule_with_fixed_delay(delay, delay, listener);
    if (exchange["repeat"].empty()) last_timer = timers->schedule(delay, listener);
  }
  return "scheduled";
}

std::string control_timers(const Exchange& exchange) {
  const std::lock_guard lock{timers_mutex};
  if (exchange["do"] == "cancel") return last_timer->cancel() ? "cancelled" : "spent";
  if (exchange["do"] == "suspend") timers->suspend();
  if (exchange["do"] == "resume") timers->resume();
  if (exchange["do"] == "stop") timers->stop();
  constexpr std::array names{"running", "suspending", "suspended", "stopping", "stopped"};
  return names.at(static_cast<std::size_t>(timers->state()));
}

}  // namespace

Actions work_actions() {
  return {{"fan-out", fan_out},           {"cycle", wait_in_a_cycle},
          {"failing-work", fail_in_work}, {"timeouts", wait_with_timeouts},
          {"work", leave_work},           {"burn", compute},
          {"timer", add_timers},          {"timers", control_timers}};
}

void start_timers() {
  if (setting("tick").empty()) return;
  const std::chrono::milliseconds period{std::stoi(setting("tick"))};
  reeve::lookup<reeve::TimerManager>("default").schedule_at_fixed_rate(0ms, period, [] {
    tell("tick " + setting("version"));
    tell("tock " + setting("version"));
  });
}
