#include "server/resources/timers/cron_expression.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "descriptors/text.hpp"

namespace reeve::resources {
namespace {

using descriptors::quote;

constexpr std::array<std::string_view, 12> month_names{"jan", "feb", "mar", "apr", "may", "jun",
                                                       "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::array<std::string_view, 7> weekday_names{"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> shorthands{{{"@hourly", "0 * * * *"},
                                                                                   {"@daily", "0 0 * * *"},
                                                                                   {"@midnight", "0 0 * * *"},
                                                                                   {"@weekly", "0 0 * * 0"},
                                                                                   {"@monthly", "0 0 1 * *"},
                                                                                   {"@yearly", "0 0 1 1 *"},
                                                                                   {"@annually", "0 0 1 1 *"}}};

std::optional<std::size_t> whole_number(std::string_view text) {
  std::size_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

/// The grammar of one field: a list of items, each `*`, `N` or `N-M`, with an optional `/STEP`.
struct CronField {
  std::string_view name;
  std::size_t least;
  std::size_t most;
  std::span<const std::string_view> names{};  ///< of the values from `least` on
  bool most_means_least = false;              ///< both 0 and 7 are Sunday

  std::bitset<64> read(std::string_view text) const {
    std::bitset<64> values;
    for (std::size_t comma = 0; comma != std::string_view::npos; text.remove_prefix(comma + 1)) {
      comma = text.find(',');
      values |= read_item(text.substr(0, comma));
    }
    if (most_means_least && values[least]) values.set(most);
    return values;
  }

  std::bitset<64> read_item(std::string_view item) const {
    const std::size_t slash = item.find('/');
    const bool has_step = slash != std::string_view::npos;
    const std::string_view range = item.substr(0, slash);
    std::size_t first = least;
    std::size_t last = most;
    if (const std::size_t dash = range.find('-'); dash != std::string_view::npos) {
      first = read_value(range.substr(0, dash));
      last = read_value(range.substr(dash + 1));
      if (most_means_least && last == least && first > last) last = most;
      if (first > last) refuse(range, "which runs backwards; write it as two ranges with a comma between them");
    } else if (range != "*") {
      first = read_value(range);
      if (!has_step) last = first;
    }
    const std::size_t step = has_step ? whole_number(item.substr(slash + 1)).value_or(0) : 1;
    if (step == 0 || step > most) refuse(item, fmt::format("whose step is not a number from 1 to {}", most));

    std::bitset<64> values;
    for (std::size_t value = first; value <= last; value += step) values.set(value);
    return values;
  }

  std::size_t read_value(std::string_view text) const {
    const auto named = std::ranges::find(names, descriptors::lower_case(text));
    if (named != names.end()) return least + static_cast<std::size_t>(named - names.begin());
    const std::optional<std::size_t> number = whole_number(text);
    if (number && *number >= least && *number <= most) return *number;
    refuse(text, fmt::format("which is not a number from {} to {}{}", least, most,
                             names.empty() ? "" : fmt::format(" or a name such as '{}'", names[1])));
  }

  [[noreturn]] void refuse(std::string_view text, std::string_view reason) const {
    throw std::invalid_argument{fmt::format("its {} field has {}, {}", name, quote(text), reason)};
  }
};

constexpr CronField minute_field{"minute", 0, 59};
constexpr CronField hour_field{"hour", 0, 23};
constexpr CronField day_field{"day-of-month", 1, 31};
constexpr CronField month_field{"month", 1, 12, month_names};
constexpr CronField weekday_field{"day-of-week", 0, 7, weekday_names, true};

std::string_view without_shorthand(std::string_view text) {
  if (!text.starts_with('@')) return text;
  for (const auto& [shorthand, fields] : shorthands) {
    if (descriptors::lower_case(text) == shorthand) return fields;
  }
  throw std::invalid_argument{"the shorthands are @hourly, @daily, @weekly, @monthly and @yearly"};
}

template <typename Bits>
bool has_value(const Bits& values, int value) {
  return values[static_cast<std::size_t>(value)];
}

}  // namespace

CronExpression::CronExpression(std::string_view text) {
  try {
    if (text.size() > longest) throw std::invalid_argument{fmt::format("it is longer than {} bytes", longest)};
    read_fields(without_shorthand(descriptors::trim(text)));
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument{fmt::format("{} is not a cron expression: {}", quote(text), error.what())};
  }
}

void CronExpression::read_fields(std::string_view text) {
  std::string spaced{text};
  std::ranges::replace(spaced, '\t', ' ');
  const std::vector<std::string> fields = descriptors::split(spaced, ' ');
  if (fields.size() != 5) {
    throw std::invalid_argument{fmt::format(
        "it needs five fields (minute, hour, day-of-month, month and day-of-week), and has {}", fields.size())};
  }
  minutes_ = minute_field.read(fields[0]);
  hours_ = hour_field.read(fields[1]);
  days_ = day_field.read(fields[2]);
  months_ = month_field.read(fields[3]);
  weekdays_ = weekday_field.read(fields[4]);
  either_day_field_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');
  if (!has_a_date()) day_field.refuse(fields[2], "and none of its months has such a day");
}

// Every date falls on each day of the week sooner or later, so one leap year is enough to look at.
bool CronExpression::has_a_date() const {
  for (cctz::civil_day day{2000}; day.year() == 2000; ++day) {
    if (has_value(months_, day.month()) && has_value(days_, day.day())) return true;
  }
  return either_day_field_;
}

bool CronExpression::matches_day(cctz::civil_day day) const {
  if (!has_value(months_, day.month())) return false;
  const bool by_date = has_value(days_, day.day());
  const bool by_weekday = has_value(weekdays_, static_cast<int>(cctz::get_weekday(day)) + 1);
  return either_day_field_ ? by_date || by_weekday : by_date && by_weekday;
}

bool CronExpression::matches(cctz::civil_minute time) const {
  return has_value(minutes_, time.minute()) && has_value(hours_, time.hour()) && matches_day(cctz::civil_day{time});
}

cctz::civil_minute CronExpression::next_after(cctz::civil_minute time) const {
  for (++time; !matches(time);) {
    if (!has_value(months_, time.month())) {
      time = cctz::civil_month{time} + 1;
    } else if (!matches_day(cctz::civil_day{time})) {
      time = cctz::civil_day{time} + 1;
    } else if (!has_value(hours_, time.hour())) {
      time = cctz::civil_hour{time} + 1;
    } else {
      ++time;
    }
  }
  return time;
}

}  // namespace reeve::resources
