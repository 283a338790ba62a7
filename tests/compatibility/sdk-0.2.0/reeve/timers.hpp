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
#include <string_view>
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

  /// Zero for a timer that fires once, and for a cron timer.
  std::chrono::nanoseconds period() const { return period_; }

  /// While the callback runs, when this run was due; otherwise when the next is. Empty once the timer has ended.
  std::optional<std::chrono::system_clock::time_point> scheduled_time() const {
    using std::chrono::nanoseconds;
    const auto [live, from_now, since_1970] =
        manager_.call(REEVE_TIMER_DUE, number_).reader().read<bool, nanoseconds, nanoseconds>();
    if (!live) return std::nullopt;
    if (since_1970.count() != 0) return std::chrono::system_clock::time_point{} + since_1970;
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

/// For a calendar timer, which is one from schedule_cron() or schedule_every().
struct TimerOptions {
  /// A timer with a name remembers its last run through redeploys and restarts. Schedule it again at each start.
  std::string name = {};
  /// In a cluster, each run takes place on only one of the members. It needs a name.
  bool one_member = false;
};

namespace detail {

class TimerObject final : public Object {
 public:
  TimerObject(Timer timer, TimerListener listener) : timer_(std::move(timer)), listener_(std::move(listener)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation != REEVE_TIMER_EVENT) return false;
    listener_.hear(message.next<std::uint32_t>(), timer_);
    wire::append(answer, true);
    return true;
  }

 private:
  Timer timer_;
  TimerListener listener_;
};

[[gnu::visibility("hidden")]] inline std::atomic<wire::Number> timers_made{0};

}  // namespace detail

/// Each lookup<TimerManager>() gives a new, independent manager whose callbacks run under the work manager or thread
/// pool of that name. Its timers end with the version of the application that scheduled them. Thread-safe.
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

  Timer schedule(FirstRun when, TimerListener listener) const {
    return add_interval(when, {}, false, std::move(listener));
  }

  /// Each run is due `period` after the end of the one before.
  Timer schedule_with_fixed_delay(FirstRun first, std::chrono::nanoseconds period, TimerListener listener) const {
    return add_interval(first, positive(period), false, std::move(listener));
  }

  /// Runs are due every `period`. Missed runs are merged into one, except on a scheduled thread pool.
  Timer schedule_at_fixed_rate(FirstRun first, std::chrono::nanoseconds period, TimerListener listener) const {
    return add_interval(first, positive(period), true, std::move(listener));
  }

  /// Runs at the times that a crontab's five fields give, in a time zone such as "Europe/Berlin" or "UTC". Missed runs
  /// are merged into one. Throws Error for a bad expression, zone or name.
  Timer schedule_cron(std::string_view expression, std::string_view zone, TimerListener listener,
                      const TimerOptions& options = {}) const {
    return add(REEVE_TIMER_SCHEDULE_CALENDAR, {}, std::move(listener), std::chrono::nanoseconds{}, expression, zone,
               options.name, options.one_member);
  }

  /// As schedule_cron(), at each multiple of `period` since 1970. So every 15 minutes means at :00, :15, :30 and :45.
  Timer schedule_every(std::chrono::nanoseconds period, TimerListener listener,
                       const TimerOptions& options = {}) const {
    return add(REEVE_TIMER_SCHEDULE_CALENDAR, positive(period), std::move(listener), period, std::string_view{},
               std::string_view{}, options.name, options.one_member);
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

  Timer add_interval(FirstRun first, std::chrono::nanoseconds period, bool fixed_rate, TimerListener listener) const {
    return add(REEVE_TIMER_SCHEDULE, period, std::move(listener), first.delay, period, fixed_rate);
  }

  template <typename... Fields>
  Timer add(std::uint32_t operation, std::chrono::nanoseconds period, TimerListener listener,
            const Fields&... fields) const {
    const wire::Number number = ++detail::timers_made;
    Timer timer{resource_, number, period};
    const auto object = detail::hand_over(std::make_unique<detail::TimerObject>(timer, std::move(listener)));
    resource_.call(operation, object, number, fields...);
    return timer;
  }

  State state_within(std::chrono::nanoseconds timeout) const {
    return resource_.call(REEVE_TIMERS_STATE, timeout).first<State>();
  }

  detail::Resource resource_;
};

}  // namespace reeve::inline v1
