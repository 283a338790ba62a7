// The input's first line is a request's path, and each further line a route's path.
#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "server/containers/web/route_table.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

/// If the pattern matches, returns a letter for each of its segments, such that the better pattern sorts first.
std::optional<std::string> rank_of(std::string_view pattern, std::string_view path) {
  const std::vector<std::string_view> wanted = pieces_of(pattern, '/');
  const std::vector<std::string_view> given = pieces_of(path, '/');
  std::string rank;
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    if (wanted[at] == "*") return rank + "c";
    const bool is_parameter = wanted[at].starts_with('{');
    if (at == given.size() || (is_parameter ? given[at].empty() : given[at] != wanted[at])) return std::nullopt;
    rank += is_parameter ? "b" : "a";
  }
  return wanted.size() == given.size() ? std::optional{rank} : std::nullopt;
}

}  // namespace

void check(std::string_view input) {
  const std::vector<std::string_view> lines = pieces_of(input, '\n');
  const std::string_view path = lines[0];
  containers::RouteTable table;
  std::map<std::string, std::string_view> by_shape;
  std::map<std::string, const std::string_view*> by_rank;
  for (const std::string_view& pattern : std::span{lines}.subspan(1)) {
    if (!containers::fault_in_route_path(pattern).empty()) continue;
    if (!by_shape.emplace(containers::shape_of_route_path(pattern), pattern).second) continue;
    // The table only stores the pointer, so a line's address can stand for its route.
    table.add("GET", pattern, reinterpret_cast<const containers::Servlet*>(&pattern));
    if (const auto rank = rank_of(pattern, path)) require(by_rank.emplace(*rank, &pattern).second, "no two routes tie");
  }
  if (!path.starts_with('/')) return;

  const containers::RouteTable::Match match = table.match("GET", path);
  require((match.value == nullptr) == by_rank.empty(), "a route answers if and only if one matches");
  require(table.allowed_methods(path).empty() == by_rank.empty(), "Allow agrees");
  if (match.value == nullptr) return;
  const std::string_view* best = by_rank.begin()->second;
  require(static_cast<const void*>(*match.value) == best, "the best route wins");
  require(std::string{match.servlet_path}.append(match.path_info) == path, "servlet path and path info make the path");
  require(std::ssize(containers::path_parameters(*best, path)) ==
              std::ranges::count(*best, '{') + std::ranges::count(*best, '*'),
          "each parameter has a value");
}

}  // namespace reeve::fuzz
