#include "server/containers/work/timers.hpp"

#include <algorithm>
#include <stdexcept>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "server/containers/boundary/library.hpp"
#include "server/containers/work/timer_activity.hpp"
#include "server/threads/timers/timer_manager.hpp"
#include "server/tracing/span.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::containers {

class TimerManagerHandle final : public HandleTarget, public std::enable_shared_from_this<TimerManagerHandle> {
  using State = threads::TimerManager::State;

 public:
  TimerManagerHandle(const ApplicationContext& context, const Binding& binding, CalendarTimers& calendar)
      : binding_(binding),
        calendar_(calendar),
        manager_(context.services.alarms, binding.target().executor, context.log,
                 binding.target().is_scheduled_pool ? threads::TimerRules::jdk : threads::TimerRules::commonj),
        never_held_(context.services.alarms, binding.target().executor, context.log, threads::TimerRules::commonj) {}

  std::size_t size() const { return manager_.size() + never_held_.size(); }

  void set_executor(const std::shared_ptr<threads::Executor>& executor) {
    manager_.set_executor(executor);
    never_held_.set_executor(executor);
  }

  void wait_for_stop() {
    manager_.wait_for_stop();
    never_held_.wait_for_stop();
  }

  void follow_binding() { set_executor(binding_.target().executor); }

  void set_held(bool held) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    held_ = held;
    if (!stopped_) suspend_or_resume();
  }

  void stop() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    stop_locked();
  }

  void wait_for_callbacks(TimePoint deadline) { wait_for_callbacks_of(manager_, deadline); }

  /// Adds the timers that have a name, and as many others as `room` allows.
  void add_to(Timers::Report& report, std::size_t& room) const EXCLUDES(mutex_) {
    const std::string work_manager = binding_.executor().name();
    const Lock lock{mutex_};
    const auto add = [&, is_paused = held_ || suspended_](const Entry& entry) {
      const auto timer = entry.timer.lock();
      if (!timer || entry.activity->has_ended) return;
      TimerReport& added = report.timers.emplace_back(entry.activity->report(timer->scheduled_time()));
      added.work_manager = work_manager;
      if (is_paused && added.state != TimerReport::State::running) added.state = TimerReport::State::suspended;
    };
    for (const wire::Number number : named_) add(timers_.at(number));
    std::size_t unnamed = timers_.size() - named_.size();
    for (auto each = timers_.begin(); each != timers_.end() && room > 0; ++each) {
      if (named_.contains(each->first)) continue;
      add(each->second);
      --room;
      --unnamed;
    }
    report.left_out += unnamed;
  }

  bool receive(Call& call) override {
    switch (call.operation) {
      case REEVE_TIMER_SCHEDULE: schedule(call); break;
      case REEVE_TIMER_SCHEDULE_CALENDAR: schedule_by_calendar(call); break;
      case REEVE_TIMERS_CONTROL: control(call.message.next<std::uint32_t>()); break;
      case REEVE_TIMERS_STATE: call.reply(state_by(call.next_deadline())); break;
      case REEVE_TIMER_CANCEL: {
        const Entry entry = find(call.message.next<wire::Number>());
        const auto timer = entry.timer.lock();
        call.reply(timer && timer->cancel());
        if (timer) entry.activity->has_ended = true;
        break;
      }
      case REEVE_TIMER_DUE: {
        const Entry entry = find(call.message.next<wire::Number>());
        if (const auto timer = entry.timer.lock()) {
          const WallTime due = entry.activity->due_time().value_or(WallTime{});
          call.reply(true, timer->scheduled_time() - Clock::now(), to_stored(due));
        }
        break;
      }
      default: return false;
    }
    return true;
  }

 private:
  struct Entry {
    std::weak_ptr<threads::Timer> timer;
    std::shared_ptr<TimerActivity> activity;
  };

  /// Shared by a timer's three listeners, and destroyed with them when the timer has ended. The constructor throws
  /// Failure if the application may have no more timers.
  struct Callbacks {
    Callbacks(ObjectRef given, wire::Number timer, std::shared_ptr<TimerManagerHandle> owner)
        : object(std::move(given)),
          number(timer),
          manager(std::move(owner)),
          permit(object->library().context().quotas.timers->take()) {}
    Callbacks(const Callbacks&) = delete;
    Callbacks& operator=(const Callbacks&) = delete;
    ~Callbacks() { manager->forget(number); }

    const ObjectRef object;
    const wire::Number number;
    const std::shared_ptr<TimerManagerHandle> manager;
    const Quota::Permit permit;
  };

  /// Returns false if the application's process ended before the callback returned. A module built with an
  /// older SDK sends no answer, so only calendar timers may use the result.
  static bool run_in_new_trace(const ModuleObject& timer) {
    const ApplicationContext& application = timer.library().context();
    const TraceContext trace = application.services.tracer.join();
    tracing::Span span{trace, tracing::SpanKind::internal, application.application};
    span.set_name("timer").set("reeve.work_manager", CallScope::current_work_manager());
    CallScope::set_trace(span.inside({.trace = trace}).trace);  // the line about what it throws is written further out
    try {
      return !timer.call(REEVE_TIMER_EVENT, REEVE_TIMER_EXPIRED).empty();
    } catch (const std::exception& error) {
      span.fail("_OTHER", error.what());
      throw;
    }
  }

  /// All that a timer's listener has, except for its expiry.
  static threads::TimerListener listener_with(const std::shared_ptr<Callbacks>& callbacks) {
    const auto tell = [&](reeve_timer_event event) {
      return [callbacks, event](threads::Timer& /*timer*/) { callbacks->object->call(REEVE_TIMER_EVENT, event); };
    };
    // A timer may outlive by far the request that scheduled it, so it takes neither its trace nor its log fields.
    return {.cancelled = tell(REEVE_TIMER_CANCELLED),
            .stopped = tell(REEVE_TIMER_STOPPED),
            .context = {.caller = CallContext::current().caller, .naming = CallContext::current().naming}};
  }

  void schedule(Call& call) EXCLUDES(mutex_) {
    ObjectRef object = ModuleObject::adopt(call);
    const auto [number, delay, period, fixed_rate] = call.message.read<wire::Number, Duration, Duration, bool>();
    if (delay.count() < 0) throw Failure{REEVE_FAILED, "a timer's delay cannot be negative"};

    const auto callbacks = std::make_shared<Callbacks>(std::move(object), number, shared_from_this());
    const threads::TimerSchedule when{after(Clock::now(), delay), period, fixed_rate};
    const auto activity = std::make_shared<IntervalActivity>(when);
    threads::TimerListener listener = listener_with(callbacks);
    listener.expired = [callbacks, activity](threads::Timer& /*timer*/) {
      activity->run([&callbacks] { run_in_new_trace(*callbacks->object); });
    };
    // The lock is held until the timer is in timers_, since its callback may run at once and look for it there.
    const Lock lock{mutex_};
    const bool may_finish_a_reply = period == Duration::zero() && call.library.context().open_replies.has_deferred();
    timers_[number] = {(may_finish_a_reply ? never_held_ : manager_).schedule(when, std::move(listener)), activity};
  }

  /// Each expiry is one poll of the calendar timer, which decides whether the callback runs. So the claim, the callback
  /// and the record of its end are one task, and a version that drains finishes all three or begins none.
  void schedule_by_calendar(Call& call) EXCLUDES(mutex_) {
    ObjectRef object = ModuleObject::adopt(call);
    const auto number = call.message.next<wire::Number>();
    const auto callbacks = std::make_shared<Callbacks>(std::move(object), number, shared_from_this());
    const std::shared_ptr<CalendarActivity> activity = calendar_.create(call.message);

    const auto next_poll = std::make_shared<TimePoint>();
    threads::TimerListener listener = listener_with(callbacks);
    listener.expired = [callbacks, activity, next_poll](threads::Timer& /*timer*/) {
      const Duration wait = activity->timer().poll(Clock::now(), [&callbacks] {
        if (!run_in_new_trace(*callbacks->object)) throw std::runtime_error{"the application's process has ended"};
      });
      *next_poll = Clock::now() + wait;
    };
    listener.next_expiry = [next_poll] { return *next_poll; };
    if (!activity->name().empty()) listener.description = "timer " + activity->name();
    const Lock lock{mutex_};
    timers_[number] = {manager_.schedule({Clock::now()}, std::move(listener)), activity};
    if (!activity->name().empty()) named_.insert(number);
  }

  void control(std::uint32_t action) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    if (stopped_) throw threads::TimerManagerStopped{};
    if (action == REEVE_TIMERS_STOP) {
      stop_locked();
    } else {
      suspended_ = action == REEVE_TIMERS_SUSPEND;
      suspend_or_resume();
    }
  }

  static void wait_for_callbacks_of(threads::TimerManager& manager, TimePoint deadline) {
    try {
      if (manager.state() != State::running) manager.wait_for_suspend(deadline);
    } catch (const threads::TimerManagerStopped&) {
      manager.wait_for_stop(deadline);
    }
  }

  reeve_timers_state state_by(TimePoint deadline) EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      if (!suspended_ && !stopped_) return REEVE_TIMERS_RUNNING;
    }
    wait_for_callbacks_of(manager_, deadline);
    wait_for_callbacks_of(never_held_, deadline);
    const State other = never_held_.state();
    switch (other == State::suspending || other == State::stopping ? other : manager_.state()) {
      case State::suspending: return REEVE_TIMERS_SUSPENDING;
      case State::suspended: return REEVE_TIMERS_SUSPENDED;
      case State::stopping: return REEVE_TIMERS_STOPPING;
      case State::stopped: return REEVE_TIMERS_STOPPED;
      case State::running: break;
    }
    return REEVE_TIMERS_RUNNING;
  }

  void stop_locked() REQUIRES(mutex_) {
    stopped_ = true;
    manager_.stop();
    never_held_.stop();
    for (const wire::Number number : named_) timers_.at(number).activity->has_ended = true;
  }

  void suspend_or_resume() REQUIRES(mutex_) {
    held_ || suspended_ ? manager_.suspend() : manager_.resume();
    suspended_ ? never_held_.suspend() : never_held_.resume();
  }

  /// Empty if there is no such timer.
  Entry find(wire::Number number) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = timers_.find(number);
    return found != timers_.end() ? found->second : Entry{};
  }

  void forget(wire::Number number) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    timers_.erase(number);
    named_.erase(number);
  }

  const Binding& binding_;
  CalendarTimers& calendar_;
  threads::TimerManager manager_;
  threads::TimerManager
      never_held_;  ///< for the timers that a draining version may need to finish its deferred replies

  mutable Mutex mutex_;
  std::unordered_map<wire::Number, Entry> timers_ GUARDED_BY(mutex_);
  std::unordered_set<wire::Number> named_ GUARDED_BY(mutex_);  ///< those of timers_ that have a name
  bool held_ GUARDED_BY(mutex_) = false;
  bool suspended_ GUARDED_BY(mutex_) = false;  ///< by the application
  bool stopped_ GUARDED_BY(mutex_) = false;
};

std::shared_ptr<HandleTarget> Timers::create_manager(const Binding& binding) {
  auto manager = std::make_shared<TimerManagerHandle>(context_, binding, calendar_);
  const Lock lock{mutex_};
  if (phase_ == Phase::stopped) throw Failure{REEVE_REJECTED, "the application is stopping"};
  manager->set_held(phase_ != Phase::running);
  managers_.add(manager);
  return manager;
}

void Timers::release() { enter(Phase::running); }

void Timers::hold() { enter(Phase::draining); }

void Timers::enter(Phase phase) {
  const Lock lock{mutex_};
  if (phase <= phase_) return;
  phase_ = phase;
  for (const auto& manager : managers_.living()) manager->set_held(phase != Phase::running);
}

void Timers::wait_for_callbacks(TimePoint deadline) const {
  for (const auto& manager : managers()) manager->wait_for_callbacks(deadline);
}

void Timers::follow_bindings() const {
  for (const auto& manager : managers()) manager->follow_binding();
}

void Timers::move_to_notices() {
  calendar_.abandon();
  for (const auto& manager : managers()) manager->set_executor(context_.notices);
}

void Timers::stop() {
  enter(Phase::stopped);
  const Managers all = managers();
  for (const auto& manager : all) manager->stop();
  for (const auto& manager : all) manager->wait_for_stop();
}

std::size_t Timers::pending() const {
  std::size_t count = 0;
  for (const auto& manager : managers()) count += manager->size();
  return count;
}

Timers::Report Timers::report(std::size_t most_unnamed) const {
  Report report;
  for (const auto& manager : managers()) manager->add_to(report, most_unnamed);
  std::ranges::sort(report.timers, {}, [](const TimerReport& timer) {
    return std::tuple<bool, std::string_view, std::string_view>{timer.name.empty(), timer.name, timer.schedule};
  });
  return report;
}

Timers::Managers Timers::managers() const {
  const Lock lock{mutex_};
  return managers_.living();
}

}  // namespace reeve::containers
