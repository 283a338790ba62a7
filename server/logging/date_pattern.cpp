#include "server/logging/date_pattern.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <stdexcept>

#include <fmt/core.h>

namespace reeve {
namespace {

std::string_view resolve_date_alias(std::string_view pattern) {
  if (pattern.empty() || pattern == "ISO8601" || pattern == "DEFAULT") return "yyyy-MM-dd HH:mm:ss,SSS";
  if (pattern == "ABSOLUTE") return "HH:mm:ss,SSS";
  if (pattern == "DATE") return "dd MMM yyyy HH:mm:ss,SSS";
  return pattern;
}

std::string strftime_conversion(char letter, std::size_t repeats) {
  const std::string number = repeats == 1 ? "%-" : "%";
  switch (letter) {
    case 'y': return repeats == 2 ? "%y" : "%Y";
    case 'Y': return repeats == 2 ? "%g" : "%G";
    case 'M': return repeats > 3 ? "%B" : repeats == 3 ? "%b" : number + 'm';
    case 'w': return number + 'V';
    case 'D': return number + 'j';
    case 'd': return number + 'd';
    case 'E': return repeats > 3 ? "%A" : "%a";
    case 'a': return "%p";
    case 'H': return number + 'H';
    case 'h': return number + 'I';
    case 'm': return number + 'M';
    case 's': return number + 'S';
    case 'z': return "%Z";
    case 'Z': return "%z";
    default: throw std::invalid_argument(fmt::format("unknown date letter '{}'", letter));
  }
}

/// Java's X, XX and XXX: "+05", "+0530" and "+05:30", or "Z" for no offset.
std::string iso_offset(long seconds_east, std::size_t repeats) {
  if (seconds_east == 0) return "Z";
  const long minutes = std::abs(seconds_east) / 60;
  const std::string hours = fmt::format("{}{:02}", seconds_east < 0 ? '-' : '+', minutes / 60);
  return repeats == 1 ? hours : fmt::format("{}{}{:02}", hours, repeats == 2 ? "" : ":", minutes % 60);
}

bool is_date_letter(char letter) { return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'); }

}  // namespace

DatePattern::DatePattern(std::string_view pattern) {
  bool quoted = false;
  for (std::string_view rest = resolve_date_alias(pattern); !rest.empty();) {
    const char letter = rest.front();
    std::size_t taken = 1;
    if (rest.starts_with("''")) {
      pieces_.back().format += letter;
      taken = 2;
    } else if (letter == '\'') {
      quoted = !quoted;
    } else if (quoted || !is_date_letter(letter)) {
      pieces_.back().format.append(letter == '%' ? 2 : 1, letter);
    } else {
      taken = std::min(rest.find_first_not_of(letter), rest.size());
      if (letter == 'S' || letter == 'X') {
        pieces_.back().letter = letter;
        pieces_.back().repeats = taken;
        pieces_.emplace_back();
      } else {
        pieces_.back().format += strftime_conversion(letter, taken);
      }
    }
    rest.remove_prefix(taken);
  }
  if (quoted) throw std::invalid_argument("a quote in the date is not closed");
}

std::string DatePattern::format(std::chrono::system_clock::time_point time) const {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm local{};
  ::localtime_r(&seconds, &local);
  const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count() % 1000;

  std::string text;
  std::array<char, 256> buffer{};
  for (const Piece& piece : pieces_) {
    text.append(buffer.data(), std::strftime(buffer.data(), buffer.size(), piece.format.c_str(), &local));
    if (piece.letter == 'S') text += fmt::format("{:03}", milliseconds);
    if (piece.letter == 'X') text += iso_offset(local.tm_gmtoff, piece.repeats);
  }
  return text;
}

}  // namespace reeve
