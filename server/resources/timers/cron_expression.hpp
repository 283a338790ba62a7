// The five fields of a crontab line: minute, hour, day of month, month and day of week. It knows dates and times of
// day, but no time zone. Immutable.
#pragma once

#include <cctz/civil_time.h>

#include <bitset>
#include <cstddef>
#include <string_view>

namespace reeve::resources {

class CronExpression {
 public:
  static constexpr std::size_t longest = 512;

  /// Throws std::invalid_argument with a text that names the field. An expression that no date matches is refused too.
  explicit CronExpression(std::string_view text);

  bool matches(cctz::civil_minute time) const;

  /// The first minute after `time` that matches.
  cctz::civil_minute next_after(cctz::civil_minute time) const;

  bool matches_every_hour() const { return hours_.count() == 24; }

 private:
  using Values = std::bitset<64>;

  void read_fields(std::string_view text);
  bool matches_day(cctz::civil_day day) const;
  bool has_a_date() const;

  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;  ///< from 1 for Monday to 7 for Sunday
  /// As in cron: unless one of the two fields for the day starts with '*', a day needs to match only one of them.
  bool either_day_field_ = false;
};

}  // namespace reeve::resources
