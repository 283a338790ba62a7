#include "server/resources/data/sqlite_pragmas.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>

#include "server/resources/data/value.hpp"

namespace reeve::resources {
namespace {

bool check_word_pragma(const JdbcParameter& parameter) {
  using Words = std::vector<std::string_view>;
  const Words flag{"on", "off", "true", "false", "yes", "no", "1", "0"};
  const std::map<std::string_view, Words> pragmas{
      {"case_sensitive_like", flag},
      {"foreign_keys", flag},
      {"journal_mode", {"wal", "delete", "truncate", "persist", "memory", "off"}},
      {"recursive_triggers", flag},
      {"secure_delete", {"on", "off", "fast", "true", "false", "yes", "no", "1", "0"}},
      {"synchronous", {"off", "normal", "full", "extra", "0", "1", "2", "3", "on", "true", "false", "yes", "no"}},
      {"temp_store", {"default", "file", "memory", "0", "1", "2"}}};
  const auto found = pragmas.find(parameter.name);
  if (found == pragmas.end()) return false;
  const auto is_value = [&](std::string_view word) { return boost::iequals(word, parameter.value); };
  if (std::ranges::any_of(found->second, is_value)) return true;
  throw DataError{
      fmt::format("{} takes a word or a number, one of {}", parameter.description, fmt::join(found->second, ", "))};
}

bool check_number_pragma(const JdbcParameter& parameter) {
  constexpr std::int64_t most_32 = std::numeric_limits<std::int32_t>::max();
  constexpr std::int64_t most_64 = std::numeric_limits<std::int64_t>::max();
  const std::map<std::string_view, std::pair<std::int64_t, std::int64_t>> pragmas{{"busy_timeout", {-most_32, most_32}},
                                                                                  {"cache_size", {-most_32, most_32}},
                                                                                  {"journal_size_limit", {-1, most_64}},
                                                                                  {"max_page_count", {1, 2 * most_32}},
                                                                                  {"mmap_size", {-1, most_64}}};
  const auto found = pragmas.find(parameter.name);
  if (found == pragmas.end()) return false;
  const auto [least, most] = found->second;
  const std::string_view text = parameter.value;
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size() && number >= least && number <= most) return true;
  throw DataError{fmt::format("{} takes a whole number from {} to {}", parameter.description, least, most)};
}

}  // namespace

bool check_sqlite_pragma(const JdbcParameter& parameter) {
  return check_word_pragma(parameter) || check_number_pragma(parameter);
}

}  // namespace reeve::resources
