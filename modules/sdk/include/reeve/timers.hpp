// Timers. A pending timer costs no thread; its callback runs under a work manager and never overlaps itself.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// Copies are the same timer. Thread-safe. Dropping it does not cancel it.
class Timer {
 public:
  Timer(detail::Resource manager, wire::Number number, std::chrono::nanoseconds period)
      : manager_(std::move(manager)), number_(number), period_(period) {}

  /// Returns true if that prevented a run. May be called from the timer's own callback.
  bool cancel() const { return manager_.call(REEVE_TIMER_CANCEL, number_).first<bool>(); }

  /// Zero for a timer that fires once.
  std::chrono::nanoseconds period() const { return period_; }

  /// While the callback runs, when this run was due; otherwise when the next is. Empty once the timer has ended.
  std::optional<std::chrono::system_clock::time_point> scheduled_time() const {
    const auto [live, from_now] =
        manager_.call(REEVE_TIMER_DUE, number_).reader().read<bool, std::chrono::nanoseconds>();
    if (!live) return std::nullopt;
    return std::chrono::system_clock::now() + from_now;
  }

 private:
  detail::Resource manager_;
  wire::Number number_;
  std::chrono::nanoseconds period_;
};

/// A timer's callbacks. Each takes nothing or a `const Timer&`; a plain function sets only the expiry.
class TimerListener {
 public:
  template <typename Expired, typename = std::enable_if_t<!std::is_same_v<Expired, TimerListener>>>
  TimerListener(Expired expired) : expired_(adapt(std::move(expired))) {}

  /// Called after cancel(), but not when the manager stops. It may run while the timer's callback is still running.
  template <typename Cancelled>
  TimerListener& on_cancel(Cancelled cancelled) {
    cancelled_ = adapt(std::move(cancelled));
    return *this;
  }

  /// Called when the manager or the application stops, once the timer's callback is no longer running.
  template <typename Stopped>
  TimerListener& on_stop(Stopped stopped) {
    stopped_ = adapt(std::move(stopped));
    return *this;
  }

  /// For the SDK.
  void hear(std::uint32_t event, const Timer& timer) const {
    if (event == REEVE_TIMER_EXPIRED) expired_(timer);
    if (event == REEVE_TIMER_CANCELLED && cancelled_) cancelled_(timer);
    if (event == REEVE_TIMER_STOPPED && stopped_) stopped_(timer);
  }

 private:
  using Callback = std::function<void(const Timer&)>;

  template <typename Function>
  static Callback adapt(Function function) {
    if constexpr (std::is_invocable_v<Function&, const Timer&>) {
      return function;
    } else {
      return [function = std::move(function)](const Timer&) mutable { function(); };
    }
  }

  Callback expired_;
  Callback cancelled_;
  Callback stopped_;
};

/// When a timer first fires: after a delay, or at a time of day. A time that has passed means at once.
class FirstRun {
 public:
  template <typename Rep, typename Period>
  FirstRun(std::chrono::duration<Rep, Period> span) : delay(saturated(span)) {}

  template <typename Clock, typename Duration>
  FirstRun(std::chrono::time_point<Clock, Duration> time) : delay(std::max(saturated(time - Clock::now()), {})) {}

  std::chrono::nanoseconds delay;

 private:
  template <typename Span>
  static std::chrono::nanoseconds saturated(Span span) {
    constexpr auto longest = std::chrono::nanoseconds::max();
    return std::chrono::duration<double>{span} >= longest / 2 ? longest
                                                              : std::chrono::ceil<std::chrono::nanoseconds>(span);
  }
};

namespace detail {

class TimerObject final : public Object {
 public:
  TimerObject(Timer timer, TimerListener listener) : timer_(std::move(timer)), listener_(std::move(listener)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& /*answer*/) override {
    if (operation != REEVE_TIMER_EVENT) return false;
    listener_.hear(message.next<std::uint32_t>(), timer_);
    return true;
  }

 private:
  Timer timer_;
  TimerListener listener_;
};

[[gnu::visibility("hidden")]] inline std::atomic<wire::Number> timers_made{0};

}  // namespace detail

/// Each lookup<TimerManager>() gives a new, independent manager whose callbacks run under the work manager or thread
/// pool of that name. Its timers end with the application and do not survive a restart. Thread-safe.
class TimerManager {
 public:
  static constexpr reeve_resource_kind resource_kind = REEVE_TIMER_MANAGER;

  enum class State : std::uint8_t {
    running = REEVE_TIMERS_RUNNING,
    suspending = REEVE_TIMERS_SUSPENDING,  ///< suspend() was called, and a callback still runs
    suspended = REEVE_TIMERS_SUSPENDED,
    stopping = REEVE_TIMERS_STOPPING,
    stopped = REEVE_TIMERS_STOPPED,
  };

  explicit TimerManager(detail::Resource resource) : resource_(std::move(resource)) {}

  Timer schedule(FirstRun when, TimerListener listener) const { return add(when, {}, false, std::move(listener)); }

  /// Each run is due `period` after the end of the one before.
  Timer schedule_with_fixed_delay(FirstRun first, std::chrono::nanoseconds period, TimerListener listener) const {
    return add(first, positive(period), false, std::move(listener));
  }

  /// Runs are due every `period`. Missed runs are merged into one, except on a scheduled thread pool.
  Timer schedule_at_fixed_rate(FirstRun first, std::chrono::nanoseconds period, TimerListener listener) const {
    return add(first, positive(period), true, std::move(listener));
  }

  /// Defers expiries until resume(), which fires each overdue timer once.
  void suspend() const { resource_.call(REEVE_TIMERS_CONTROL, REEVE_TIMERS_SUSPEND); }
  void resume() const { resource_.call(REEVE_TIMERS_CONTROL, REEVE_TIMERS_RESUME); }

  /// Stops the manager permanently. Running callbacks finish; scheduling, suspending or resuming afterwards throws.
  void stop() const { resource_.call(REEVE_TIMERS_CONTROL, REEVE_TIMERS_STOP); }

  State state() const { return state_within({}); }

  /// These wait for the callbacks that still run, and return false if the time passed first.
  template <typename Rep, typename Period>
  bool wait_for_suspend(std::chrono::duration<Rep, Period> timeout) const {
    return state_within(detail::to_timeout(timeout)) == State::suspended;
  }
  template <typename Rep, typename Period>
  bool wait_for_stop(std::chrono::duration<Rep, Period> timeout) const {
    return state_within(detail::to_timeout(timeout)) == State::stopped;
  }

 private:
  static std::chrono::nanoseconds positive(std::chrono::nanoseconds period) {
    if (period.count() <= 0) throw Error{"a timer's period must be positive"};
    return period;
  }

  Timer add(FirstRun first, std::chrono::nanoseconds period, bool fixed_rate, TimerListener listener) const {
    const wire::Number number = ++detail::timers_made;
    Timer timer{resource_, number, period};
    const auto object = detail::hand_over(std::make_unique<detail::TimerObject>(timer, std::move(listener)));
    resource_.call(REEVE_TIMER_SCHEDULE, object, number, first.delay, period, fixed_rate);
    return timer;
  }

  State state_within(std::chrono::nanoseconds timeout) const {
    return resource_.call(REEVE_TIMERS_STATE, timeout).first<State>();
  }

  detail::Resource resource_;
};

}  // namespace reeve::inline v1
