#include "server/resources/timers/calendar_schedule.hpp"

#include <cctz/time_zone.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "server/resources/timers/cron_expression.hpp"

namespace reeve::resources {
namespace {

using std::chrono::sys_seconds;
using ZoneLookup = cctz::time_zone::civil_lookup;

constexpr std::chrono::milliseconds shortest_period{100};
constexpr std::chrono::days longest_period{366};

bool is_zone_name(std::string_view name) {
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+-/";
  return name.find_first_not_of(allowed) == std::string_view::npos && !name.starts_with('/') &&
         name.find("//") == std::string_view::npos;
}

// cctz would open any path, and it keeps every name that it is asked for. So it gets only those of the database.
cctz::time_zone load_zone(std::string_view name) {
  cctz::time_zone zone = cctz::utc_time_zone();
  if (name == "UTC") return zone;
  const char* chosen = std::getenv("TZDIR");  // NOLINT(concurrency-mt-unsafe): the server never changes its environment
  const std::filesystem::path database = chosen != nullptr && *chosen != '\0' ? chosen : "/usr/share/zoneinfo";
  std::error_code ignored;
  if (is_zone_name(name) && is_regular_file(database / name, ignored) &&
      cctz::load_time_zone(std::string{name}, &zone)) {
    return zone;
  }
  throw std::invalid_argument{
      fmt::format("there is no time zone {} in {}: {}", descriptors::quote(name), database.string(),
                  exists(database / "UTC", ignored) ? "give a name such as 'Europe/Berlin' or 'UTC'"
                                                    : "install the package tzdata")};
}

sys_seconds next_at_fixed_hours(const CronExpression& expression, const cctz::time_zone& zone, sys_seconds time) {
  for (cctz::civil_minute local{cctz::convert(time, zone)};;) {
    local = expression.next_after(local);
    const ZoneLookup found = zone.lookup(local);
    const sys_seconds due = found.kind == ZoneLookup::SKIPPED ? found.trans : found.pre;
    if (due > time) return due;
  }
}

// `pre` and `post` are the first and the second time that the clocks show a time of day. Mostly they are the same.
sys_seconds next_at_any_hour(const CronExpression& expression, const cctz::time_zone& zone, sys_seconds time) {
  const cctz::civil_second now = cctz::convert(time, zone);
  // If the clocks are about to go back, times of day that have passed will come again.
  const std::chrono::seconds going_back = zone.lookup(now).post - time;
  sys_seconds earliest = sys_seconds::max();
  for (cctz::civil_minute local{now - going_back.count()};;) {
    local = expression.next_after(local);
    const ZoneLookup found = zone.lookup(local);
    if (found.kind == ZoneLookup::SKIPPED) continue;
    if (found.pre > time) return std::min<sys_seconds>(earliest, found.pre);
    if (found.post > time) earliest = std::min<sys_seconds>(earliest, found.post);
  }
}

}  // namespace

CalendarSchedule CalendarSchedule::cron(std::string_view expression, std::string_view zone) {
  auto next = [parsed = CronExpression{expression}, loaded = load_zone(zone)](WallTime time) {
    const sys_seconds second = std::chrono::floor<std::chrono::seconds>(time);
    const sys_seconds due = parsed.matches_every_hour() ? next_at_any_hour(parsed, loaded, second)
                                                        : next_at_fixed_hours(parsed, loaded, second);
    return due < std::chrono::floor<std::chrono::seconds>(WallTime::max()) ? WallTime{due} : WallTime::max();
  };
  return {fmt::format("{} {}", descriptors::trim(expression), zone), next};
}

CalendarSchedule CalendarSchedule::every(Duration period) {
  if (period < shortest_period || period > longest_period) {
    throw std::invalid_argument{fmt::format("the period of schedule_every must be from {} ms to {} days",
                                            shortest_period.count(), longest_period.count())};
  }
  return {fmt::format("every {:.12g} s", to_seconds(period)),
          [period](WallTime time) { return wall_after(time - time.time_since_epoch() % period, period); }};
}

// A binary search, since a long outage may have missed millions. No due time lies after `limit` and by `end`.
std::optional<WallTime> CalendarSchedule::last_between(WallTime start, WallTime end) const {
  WallTime due = next_after(start);
  if (due > end) return std::nullopt;
  for (WallTime limit = end; next_after(due) <= end;) {
    const WallTime middle = due + (limit - due) / 2;
    if (const WallTime later = next_after(middle); later <= end) {
      due = later;
    } else {
      limit = middle;
    }
  }
  return due;
}

std::string utc_text(WallTime time) {
  const auto rounded = std::chrono::floor<std::chrono::milliseconds>(time);
  const bool is_whole = rounded == std::chrono::floor<std::chrono::seconds>(time);
  return cctz::format(is_whole ? "%Y-%m-%dT%H:%M:%SZ" : "%Y-%m-%dT%H:%M:%E3SZ", rounded, cctz::utc_time_zone());
}

}  // namespace reeve::resources
