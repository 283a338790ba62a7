// The input's first line is a request's target, and each further line a `url-pattern`.
#include <algorithm>
#include <cctype>
#include <optional>
#include <set>

#include "descriptors/weblogic/url_paths.hpp"
#include "descriptors/xml/reader.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/http/internal/target.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

using Patterns = containers::PatternMap<std::string>;

std::optional<std::string> normalised(std::string_view path) {
  std::string result;
  if (!http::normalise_path(path, result).empty()) return std::nullopt;
  return result;
}

/// Every byte but the slashes as %XX.
std::string encoded(std::string_view path) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  for (const unsigned char byte : path) {
    result += byte == '/' ? std::string{"/"} : std::string{'%', digits[byte / 16], digits[byte % 16]};
  }
  return result;
}

std::optional<std::string> decoded(std::string_view segment) {
  const auto is_digit = [&](std::size_t at) {
    return at < segment.size() && std::isxdigit(static_cast<unsigned char>(segment[at])) != 0;
  };
  std::string name;
  for (std::size_t at = 0; at < segment.size(); ++at) {
    name += segment[at];
    if (segment[at] != '%') continue;
    if (!is_digit(at + 1) || !is_digit(at + 2)) return std::nullopt;
    name.back() = static_cast<char>(std::stoi(std::string{segment.substr(at + 1, 2)}, nullptr, 16));
    if (name.back() == '/' || name.back() == '\0') return std::nullopt;
    at += 2;
  }
  return name;
}

/// The rules for paths, worked out the slow way: on a stack of names.
std::optional<std::string> expected_path(std::string_view path) {
  std::vector<std::string> names;
  bool is_folder = false;
  for (const std::string_view segment : pieces_of(path, '/')) {
    const auto name = decoded(pieces_of(segment, ';')[0]);
    if (!name || (name == ".." && names.empty())) return std::nullopt;
    is_folder = name->empty() || name == "." || name == "..";
    if (name == "..") names.pop_back();
    if (!is_folder) names.push_back(*name);
  }
  std::string result;
  for (const std::string& name : names) result += "/" + name;
  return is_folder ? result + "/" : result;
}

/// The rules for patterns, likewise: all that would match the path, the best first.
std::vector<std::string> patterns_for(const std::string& path) {
  std::vector<std::string> patterns;
  if (!path.ends_with("/*")) patterns.push_back(path == "/" ? "" : path);
  for (std::string prefix = path;; prefix.resize(prefix.rfind('/'))) {
    patterns.push_back(prefix + "/*");
    if (prefix.empty()) break;
  }
  if (const std::size_t mark = path.find_last_of("./"); path[mark] == '.') patterns.push_back("*" + path.substr(mark));
  patterns.emplace_back("/");
  return patterns;
}

std::optional<std::string> read_pattern(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;  // XML cannot hold it
  descriptors::Diagnostics diagnostics;
  descriptors::xml::Reader reader{{}, diagnostics};
  const auto element = reader.adopt(descriptors::xml::Node{.name = "url-pattern", .text = std::string{text}});
  auto pattern = descriptors::weblogic::read_url_pattern(element, descriptors::weblogic::PatternUse::mapping);
  require(pattern.has_value() != diagnostics.has_errors(), "a pattern is either taken or reported");
  return pattern;
}

/// A constraint on a pattern that nothing matches would protect nothing, without a word.
void check_reachable(const std::string& pattern) {
  require(Patterns::is_valid(pattern), "the container takes every pattern that the descriptor's reader does");
  Patterns alone;
  alone[pattern] = pattern;
  const auto path = normalised(encoded(pattern.starts_with('/') ? pattern : "/" + pattern));
  require(path && alone.match(*path).value != nullptr, "some request matches a pattern that is taken");
}

void check_match(const std::string& path, const std::set<std::string>& patterns) {
  Patterns map;
  for (const std::string& pattern : patterns) map[pattern] = pattern;
  const Patterns::Match match = map.match(path);
  const std::vector<std::string> matching = patterns_for(path);
  const auto best = std::ranges::find_first_of(matching, patterns);
  require(best == matching.end() ? match.value == nullptr : match.value != nullptr && *match.value == *best,
          "the best pattern wins");
  require(std::string{match.servlet_path}.append(match.path_info) == path, "servlet path and path info make the path");
}

}  // namespace

void check(std::string_view input) {
  const std::vector<std::string_view> lines = pieces_of(input, '\n');
  std::set<std::string> patterns;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    if (auto pattern = read_pattern(lines[line])) patterns.insert(std::move(*pattern));
  }
  std::ranges::for_each(patterns, check_reachable);

  // The HTTP parser lets no NUL into a target.
  const auto target = lines[0].find('\0') == std::string_view::npos ? http::split_target(lines[0]) : std::nullopt;
  if (!target) return;
  require(target->path.starts_with('/') && target->path.find_first_of("?#") == std::string_view::npos,
          "a target's path is absolute, and ends before its query");
  const auto path = normalised(target->path);
  require(path == expected_path(target->path), "a path is normalised by the rules");
  if (!path) return;
  require(normalised(encoded(*path)) == path, "a path has one normal form");
  check_match(*path, patterns);
}

}  // namespace reeve::fuzz
