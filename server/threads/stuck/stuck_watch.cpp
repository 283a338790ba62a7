#include "server/threads/stuck/stuck_watch.hpp"

#include <algorithm>

#include "server/threads/stuck/thread_stack.hpp"

namespace reeve::threads {
namespace {

bool still_runs(const ThreadSnapshot& thread, std::uint64_t serial) {
  return thread.task.serial == serial ||
         std::ranges::find(thread.nested, serial, &TaskSnapshot::serial) != thread.nested.end();
}

std::string subject_of(const TaskSnapshot& task) {
  const std::string owner = task.application.empty() ? "the server" : fmt::format("application '{}'", task.application);
  return fmt::format("{} ({}, work manager '{}')", task.request, owner, task.work_manager);
}

}  // namespace

StuckWatch::StuckWatch(Workers& workers, const StuckSettings& settings, Logger log)
    : workers_(workers), log_(std::move(log)), settings_(settings) {
  workers_.set_hogging_time(settings.hogging_time);
  thread_ = ThreadFactory{{.name_pattern = "stuck-watch"}}.start([this] { watch(); });
  workers_.set_observer([this] { wake(); });
  wake();  // a task may have started before there was an observer
}

StuckWatch::~StuckWatch() {
  workers_.set_observer(nullptr);
  const Lock lock{mutex_};
  stopping_ = true;
  woken_.notify_one();
}

void StuckWatch::configure(const StuckSettings& settings) {
  workers_.set_hogging_time(settings.hogging_time);
  {
    const Lock lock{mutex_};
    settings_ = settings;
  }
  wake();
}

StuckSettings StuckWatch::settings() const {
  const Lock lock{mutex_};
  return settings_;
}

void StuckWatch::wake() {
  const Lock lock{mutex_};
  wake_ = true;
  woken_.notify_one();
}

/// False when the watch is to stop.
bool StuckWatch::sleep_until(TimePoint deadline) {
  const Lock lock{mutex_};
  while (!wake_ && !stopping_ && woken_.wait(mutex_, deadline)) {
  }
  wake_ = false;
  return !stopping_;
}

void StuckWatch::watch() {
  // Scanning at once when a task starts would cost a wake-up for each request of a lightly loaded server.
  while (sleep_until(after(Clock::now(), settings().interval))) {
    if (scan()) continue;
    workers_.observe_next_task(true);
    if (std::ranges::none_of(workers_.snapshot(), is_watched)) sleep_until(never);
    workers_.observe_next_task(false);
  }
}

/// Whether anything runs that could be stuck.
bool StuckWatch::scan() {
  const TimePoint now = Clock::now();
  const Duration max_time = settings().max_time;
  const std::vector<TriggerRule> rules = trigger_rules();
  const std::vector<ThreadSnapshot> threads = workers_.snapshot(now);

  report_recovered(threads, now);
  for (const ThreadSnapshot& thread : threads) {
    const TaskSnapshot* task = find_stuck_task(thread, max_time, rules);
    if (task != nullptr && !reports_.contains(thread.thread_id)) report_stuck(thread, *task, now);
  }
  // Last, so that the stacks are in the log before a trigger ends the process.
  update_triggers(threads, max_time);
  return std::ranges::any_of(threads, is_watched);
}

void StuckWatch::report_stuck(const ThreadSnapshot& thread, const TaskSnapshot& task, TimePoint now) {
  const StuckReport report{task.serial, thread.name, subject_of(task), now - task.age};
  std::string text =
      fmt::format("thread '{}' is stuck: {:.1f} s in {}", thread.name, to_seconds(task.age), report.subject);
  const std::vector<std::string> stack = stack_of(thread.thread_id);
  for (const std::string& frame : stack) text += "\nat " + frame;
  if (stack.empty()) text += "\nthe thread did not give its stack";
  const CallScope scope{{.trace = {task.trace}}, task.application, task.work_manager};
  log_.write(LogLevel::error, text);

  reports_.emplace(thread.thread_id, report);
  if (!workers_.mark_stuck(thread.thread_id, task.serial)) wake();  // it has ended meanwhile
}

void StuckWatch::report_recovered(const std::vector<ThreadSnapshot>& threads, TimePoint now) {
  std::erase_if(reports_, [&](const auto& entry) {
    const StuckReport& report = entry.second;
    const auto thread = std::ranges::find(threads, entry.first, &ThreadSnapshot::thread_id);
    if (thread != threads.end() && still_runs(*thread, report.serial)) return false;
    log_.info("thread '{}' is no longer stuck: {} ended after {:.1f} s", report.thread, report.subject,
              to_seconds(now - report.began));
    return true;
  });
}

std::vector<TriggerRule> StuckWatch::trigger_rules() {
  const Lock lock{triggers_mutex_};
  std::vector<TriggerRule> rules;
  rules.reserve(triggers_.size());
  for (const StuckTrigger* trigger : triggers_) rules.push_back(trigger->rule_);
  return rules;
}

void StuckWatch::update_triggers(const std::vector<ThreadSnapshot>& threads, Duration max_time) {
  const Lock lock{triggers_mutex_};
  for (StuckTrigger* trigger : triggers_) {
    const bool tripped = trips(trigger->rule_, threads, max_time);
    if (std::exchange(trigger->tripped_, tripped) != tripped) trigger->on_change_(tripped);
  }
}

StuckTrigger::StuckTrigger(StuckWatch& watch, TriggerRule rule, std::function<void(bool)> on_change)
    : watch_(watch), on_change_(std::move(on_change)), rule_(std::move(rule)) {
  const Lock lock{watch_.triggers_mutex_};
  watch_.triggers_.push_back(this);
}

StuckTrigger::~StuckTrigger() {
  const Lock lock{watch_.triggers_mutex_};
  std::erase(watch_.triggers_, this);
}

}  // namespace reeve::threads
