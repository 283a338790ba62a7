#include "server/containers/web/filter_list.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/containers/web/route_table.hpp"
#include "server/containers/web/servlet_list.hpp"

namespace reeve::containers {
namespace {

/// Each filter of a chain adds two calls across the module boundary to the worker's stack.
constexpr std::size_t most_filters = 32;

/// Static files answer under the name that Java servers give their servlet for them.
constexpr std::string_view file_servlet_name = "default";

/// A pattern that no path can match would leave unguarded what the filter was meant for.
bool is_filter_pattern(const std::string& pattern) {
  if (pattern.find('{') != std::string::npos) return false;
  if (!pattern.starts_with("*.")) return fault_in_route_path(pattern).empty();
  return pattern.find('/') == std::string::npos && fault_in_route_path("/" + pattern.substr(1)).empty();
}

}  // namespace

FilterList::FilterList(const descriptors::Module& module, const std::vector<RegisteredClass>& classes)
    : filters_(module.filters) {
  for (const RegisteredClass& each : classes) {
    if (each.kind != REEVE_FILTER ||
        std::ranges::count(module.filters, each.class_name, &descriptors::Filter::class_name) > 0) {
      continue;
    }
    filters_.push_back({each.class_name, descriptors::Location{each.library}, each.class_name});
  }
  for (const descriptors::FilterMapping& rule : module.filter_mappings) {
    const auto filter = std::ranges::find(filters_, rule.filter, &descriptors::Filter::name);
    mappings_.push_back({static_cast<std::size_t>(filter - filters_.begin()), rule});
  }
  for (const RegisteredClass& each : classes) {
    if (each.kind != REEVE_FILTER || each.path.empty()) continue;
    for (std::size_t index = 0; index < filters_.size(); ++index) {
      if (filters_[index].class_name != each.class_name || std::ranges::count(mappings_, index, &Mapping::filter) > 0)
        continue;
      mappings_.push_back({index, {.filter = filters_[index].name, .url_patterns = {each.path}}});
    }
  }
}

std::vector<std::size_t> FilterList::chain_for(const Request& request) const {
  std::vector<std::size_t> chain;
  const auto add_if = [&](const auto& applies) {
    for (const auto& [filter, rule] : mappings_) {
      const bool is_dispatched = request.is_error_page ? rule.on_error : rule.on_request;
      if (is_dispatched && !descriptors::contains(chain, filter) && applies(rule)) chain.push_back(filter);
    }
  };
  add_if([&request](const descriptors::FilterMapping& rule) {
    return matches_any_pattern(rule.url_patterns, request.path) ||
           (!request.other_path.empty() && matches_any_pattern(rule.url_patterns, request.other_path));
  });
  add_if([name =
              request.servlet.empty() ? file_servlet_name : request.servlet](const descriptors::FilterMapping& rule) {
    return std::ranges::any_of(
        rule.servlet_names, [name](const descriptors::Name& each) { return each.value == name || each.value == "*"; });
  });
  return chain;
}

void check_filters(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                   descriptors::Diagnostics& diagnostics) {
  const FilterList list{module, classes};
  if (list.filters_.empty()) return;
  if (list.filters_.size() > most_filters) {
    diagnostics.error(list.filters_.back().location, fmt::format("a module has at most {} filters", most_filters));
  }
  for (const RegisteredClass& each : classes) {
    if (each.kind != REEVE_FILTER || each.path.empty() || is_filter_pattern(each.path)) continue;
    diagnostics.error(descriptors::Location{each.library},
                      fmt::format("filter '{}' is registered at '{}'", each.class_name, each.path),
                      "a filter's pattern is /exact/path, /prefix/* or *.extension, without a query or a % escape");
  }
  for (std::size_t index = 0; index < list.filters_.size(); ++index) {
    if (std::ranges::count(list.mappings_, index, &FilterList::Mapping::filter) > 0) continue;
    diagnostics.warning(list.filters_[index].location, fmt::format("filter '{}' never runs", list.filters_[index].name),
                        "give it a <filter-mapping> in web.xml, or a pattern where it is registered");
  }
  const std::vector<descriptors::Servlet> servlets = list_servlets(module, classes);
  for (const descriptors::FilterMapping& rule : module.filter_mappings) {
    for (const auto& [name, location] : rule.servlet_names) {
      if (name == "*" || name == file_servlet_name ||
          std::ranges::count(servlets, name, &descriptors::Servlet::name) > 0) {
        continue;
      }
      diagnostics.error(location,
                        fmt::format("filter '{}' is mapped to '{}', which is no servlet or route", rule.filter, name));
    }
  }
}

}  // namespace reeve::containers
