#include "server/containers/web/route_table.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <reeve/detail/http_text.hpp>

namespace reeve::containers {
namespace {

/// It bounds the depth of the search.
constexpr std::size_t most_segments = 64;

/// `path` starts with a slash. Removes that and the segment after it, and returns the segment.
std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

bool is_parameter(std::string_view segment) {
  return segment.size() > 2 && segment.starts_with('{') && segment.find_first_of("{}*:", 1) == segment.size() - 1 &&
         segment.ends_with('}');
}

/// The context root without its slash counts as "/".
std::string_view or_root(std::string_view path) { return path.empty() ? "/" : path; }

}  // namespace

std::string fault_in_route_path(std::string_view pattern) {
  if (!pattern.starts_with('/')) return "a route's path starts with '/'";
  std::set<std::string_view> names;
  for (std::size_t count = 1; !pattern.empty(); ++count) {
    const std::string_view segment = take_segment(pattern);
    if (count > most_segments) return fmt::format("a route's path has at most {} segments", most_segments);
    if (is_parameter(segment)) {
      if (!names.insert(segment).second) return fmt::format("{} stands in it twice", segment);
    } else if (segment.find_first_of("{}") != std::string_view::npos) {
      return "a parameter is a whole segment with only a name in it, as in /documents/{id}";
    } else if (segment.find('*') != std::string_view::npos && (segment != "*" || !pattern.empty())) {
      return "the wildcard * is a whole segment, and the last";
    } else if (http_text::form_decode(segment).size() != segment.size()) {
      return "a path is decoded before it is matched, so write the character itself, not its % escape";
    } else if (segment.starts_with(':')) {
      return fmt::format("a parameter is written {{{}}}", segment.substr(1));
    } else if (segment == "." || segment == ".." || (segment.empty() && !pattern.empty()) ||
               segment.find_first_of("?#;") != std::string_view::npos) {
      return "a path is matched without its query, ;parameters, // and dot segments";
    }
  }
  return {};
}

std::string shape_of_route_path(std::string_view pattern) {
  std::string shape;
  while (!pattern.empty()) {
    const std::string_view segment = take_segment(pattern);
    shape.append("/").append(is_parameter(segment) ? "{}" : segment);
  }
  return shape;
}

std::vector<std::pair<std::string_view, std::string_view>> path_parameters(std::string_view pattern,
                                                                           std::string_view path) {
  std::vector<std::pair<std::string_view, std::string_view>> parameters;
  for (path = or_root(path); !pattern.empty();) {
    const std::string_view segment = take_segment(pattern);
    if (segment == "*") {
      parameters.emplace_back(segment, path.substr(path.empty() ? 0 : 1));
    } else if (const std::string_view value = take_segment(path); segment.starts_with('{')) {
      parameters.emplace_back(segment.substr(1, segment.size() - 2), value);
    }
  }
  return parameters;
}

void RouteTable::add(std::string_view method, std::string_view pattern, const Servlet* route) {
  Node* node = &root_;
  while (!pattern.empty()) {
    const std::string_view segment = take_segment(pattern);
    std::unique_ptr<Node>& child = segment == "*"          ? node->wildcard
                                   : is_parameter(segment) ? node->parameter
                                                           : node->literals[std::string{segment}];
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }
  node->routes[std::string{method}] = route;
  is_empty_ = false;
}

template <typename Visit>
bool RouteTable::walk(const Node& node, std::string_view rest, const Visit& visit) {
  if (rest.empty()) return visit(node, rest) || (node.wildcard && visit(*node.wildcard, rest));
  std::string_view after = rest;
  const std::string_view segment = take_segment(after);
  const auto literal = node.literals.find(segment);
  return (literal != node.literals.end() && walk(*literal->second, after, visit)) ||
         (node.parameter && !segment.empty() && walk(*node.parameter, after, visit)) ||
         (node.wildcard && visit(*node.wildcard, rest));
}

RouteTable::Match RouteTable::match(std::string_view method, std::string_view path) const {
  Match match;
  walk(root_, or_root(path), [&](const Node& node, std::string_view wildcard_part) {
    const auto found = node.routes.find(method == "HEAD" ? "GET" : method);
    if (found == node.routes.end()) return false;
    const std::size_t split = path.size() - std::min(path.size(), wildcard_part.size());
    match = {&found->second, path.substr(0, split), path.substr(split)};
    return true;
  });
  return match;
}

std::string RouteTable::allowed_methods(std::string_view path) const {
  std::set<std::string_view> methods;
  walk(root_, or_root(path), [&methods](const Node& node, std::string_view /*wildcard_part*/) {
    for (const auto& [method, route] : node.routes) methods.insert(method);
    return false;
  });
  if (methods.contains("GET")) methods.insert("HEAD");
  if (!methods.empty()) methods.insert("OPTIONS");
  return fmt::to_string(fmt::join(methods, ", "));
}

}  // namespace reeve::containers
