#include "server/containers/work/timers.hpp"

#include <unordered_map>
#include <utility>

#include "server/containers/boundary/library.hpp"
#include "server/threads/timers/timer_manager.hpp"
#include "server/tracing/span.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::containers {

class TimerManagerHandle final : public HandleTarget, public std::enable_shared_from_this<TimerManagerHandle> {
  using State = threads::TimerManager::State;

 public:
  TimerManagerHandle(const ApplicationContext& context, const Binding& binding)
      : binding_(binding),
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

  bool receive(Call& call) override {
    switch (call.operation) {
      case REEVE_TIMER_SCHEDULE: schedule(call); break;
      case REEVE_TIMERS_CONTROL: control(call.message.next<std::uint32_t>()); break;
      case REEVE_TIMERS_STATE: call.reply(state_by(call.next_deadline())); break;
      case REEVE_TIMER_CANCEL: {
        const auto timer = find(call.message.next<wire::Number>());
        call.reply(timer && timer->cancel());
        break;
      }
      case REEVE_TIMER_DUE:
        if (const auto timer = find(call.message.next<wire::Number>())) {
          call.reply(true, timer->scheduled_time() - Clock::now());
        }
        break;
      default: return false;
    }
    return true;
  }

 private:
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

  static void run_in_new_trace(const ModuleObject& timer) {
    const ApplicationContext& application = timer.library().context();
    const TraceContext trace = application.services.tracer.join();
    tracing::Span span{trace, tracing::SpanKind::internal, application.application};
    span.set_name("timer").set("reeve.work_manager", CallScope::current_work_manager());
    CallScope::set_trace(span.inside({.trace = trace}).trace);  // the line about what it throws is written further out
    try {
      timer.call(REEVE_TIMER_EVENT, REEVE_TIMER_EXPIRED);
    } catch (const std::exception& error) {
      span.fail("_OTHER", error.what());
      throw;
    }
  }

  void schedule(Call& call) EXCLUDES(mutex_) {
    ObjectRef object = ModuleObject::adopt(call);
    const auto [number, delay, period, fixed_rate] = call.message.read<wire::Number, Duration, Duration, bool>();
    if (delay.count() < 0) throw Failure{REEVE_FAILED, "a timer's delay cannot be negative"};

    const auto callbacks = std::make_shared<Callbacks>(std::move(object), number, shared_from_this());
    const auto listener_for = [&](reeve_timer_event event) {
      return [callbacks, event](threads::Timer& /*timer*/) { callbacks->object->call(REEVE_TIMER_EVENT, event); };
    };
    // A timer may outlive by far the request that scheduled it, so it takes neither its trace nor its log fields.
    const CallContext inherited{.caller = CallContext::current().caller, .naming = CallContext::current().naming};
    // The lock is held until the timer is in timers_, since its callback may run at once and look for it there.
    const Lock lock{mutex_};
    const bool may_finish_a_reply = period == Duration::zero() && call.library.context().open_replies.has_deferred();
    timers_[number] =
        (may_finish_a_reply ? never_held_ : manager_)
            .schedule({after(Clock::now(), delay), period, fixed_rate},
                      {.expired = [callbacks](threads::Timer& /*timer*/) { run_in_new_trace(*callbacks->object); },
                       .cancelled = listener_for(REEVE_TIMER_CANCELLED),
                       .stopped = listener_for(REEVE_TIMER_STOPPED),
                       .context = inherited});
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
  }

  void suspend_or_resume() REQUIRES(mutex_) {
    held_ || suspended_ ? manager_.suspend() : manager_.resume();
    suspended_ ? never_held_.suspend() : never_held_.resume();
  }

  std::shared_ptr<threads::Timer> find(wire::Number number) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = timers_.find(number);
    return found != timers_.end() ? found->second.lock() : nullptr;
  }

  void forget(wire::Number number) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    timers_.erase(number);
  }

  const Binding& binding_;
  threads::TimerManager manager_;
  threads::TimerManager
      never_held_;  ///< for the timers that a draining version may need to finish its deferred replies

  mutable Mutex mutex_;
  std::unordered_map<wire::Number, std::weak_ptr<threads::Timer>> timers_ GUARDED_BY(mutex_);
  bool held_ GUARDED_BY(mutex_) = false;
  bool suspended_ GUARDED_BY(mutex_) = false;  ///< by the application
  bool stopped_ GUARDED_BY(mutex_) = false;
};

std::shared_ptr<HandleTarget> Timers::create_manager(const Binding& binding) {
  auto manager = std::make_shared<TimerManagerHandle>(context_, binding);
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

void Timers::move_to_notices() const {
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

Timers::Managers Timers::managers() const {
  const Lock lock{mutex_};
  return managers_.living();
}

}  // namespace reeve::containers
