// The one clock that the server measures with. Code that decides takes its time as an argument.
#pragma once

#include <chrono>
#include <ctime>
#include <optional>

namespace reeve {

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = Clock::duration;

/// The deadline of a wait that has none.
inline constexpr TimePoint never = TimePoint::max();

/// `start + span`, or `never` where that would overflow.
constexpr TimePoint after(TimePoint start, Duration span) { return span >= never - start ? never : start + span; }

/// A setting that may be absent, as a span that after() turns into `never`.
template <typename Span>
constexpr Duration or_for_ever(const std::optional<Span>& span) {
  return span ? Duration{*span} : Duration::max();
}

constexpr std::timespec to_timespec(Duration span) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(span);
  return {seconds.count(), std::chrono::nanoseconds{span - seconds}.count()};
}

constexpr double to_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }
constexpr Duration from_seconds(double seconds) {
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{seconds});
}
constexpr double to_milliseconds(Duration span) { return std::chrono::duration<double, std::milli>(span).count(); }

}  // namespace reeve
