// Finds the route for a method and a path. A route's path is made of segments: a literal, a `{name}` that stands for
// any one segment, or a last `*` that stands for all that follow. Immutable once it has been filled.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/containers/web/pattern_map.hpp"

namespace reeve::containers {

struct Servlet;

/// Why `pattern` cannot be a route's path; empty if it can.
std::string fault_in_route_path(std::string_view pattern);

/// Two patterns match the same paths exactly if they have the same shape.
std::string shape_of_route_path(std::string_view pattern);

inline bool is_literal_route_path(std::string_view pattern) {
  return pattern.find_first_of("{*") == std::string_view::npos;
}

/// The name and value of each parameter, and of the wildcard under the name "*". `pattern` must match `path`.
std::vector<std::pair<std::string_view, std::string_view>> path_parameters(std::string_view pattern,
                                                                           std::string_view path);

class RouteTable {
 public:
  using Match = PatternMap<const Servlet*>::Match;

  bool empty() const { return is_empty_; }

  /// `pattern` must have no fault.
  void add(std::string_view method, std::string_view pattern, const Servlet* route);

  /// `path` is what follows the context root. Where several routes match, the first segment in which they differ
  /// decides: a literal comes before a parameter, and that before a wildcard. HEAD finds the route for GET.
  Match match(std::string_view method, std::string_view path) const;

  /// The value of an Allow header for `path`; empty if no route matches it.
  std::string allowed_methods(std::string_view path) const;

 private:
  struct Node {
    std::map<std::string, std::unique_ptr<Node>, std::less<>> literals;
    std::unique_ptr<Node> parameter;
    std::unique_ptr<Node> wildcard;
    std::map<std::string, const Servlet*, std::less<>> routes;  ///< by method
  };

  /// Calls `visit(node, wildcard_part)` for each node at which `rest` ends, best first, until one call returns true.
  template <typename Visit>
  static bool walk(const Node& node, std::string_view rest, const Visit& visit);

  Node root_;
  bool is_empty_ = true;
};

}  // namespace reeve::containers
