#include "server/containers/web/servlet_list.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <reeve/operations.h>

#include "descriptors/text.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/containers/web/route_table.hpp"
#include "server/containers/web/static_files.hpp"
#include "server/http/message.hpp"

namespace reeve::containers {
namespace {

using ServletsByPattern = PatternMap<const descriptors::Servlet*>;

void add_registered_settings(descriptors::Servlet& servlet, const RegisteredClass& registered) {
  servlet.is_route = registered.is_route();
  if (servlet.url_patterns.empty() && !servlet.is_route) {
    servlet.url_patterns.push_back(registered.path.empty() ? "/" + servlet.name : registered.path);
  }
  if (!servlet.dispatch_policy && !registered.dispatch_policy.empty()) {
    servlet.dispatch_policy = descriptors::Name{registered.dispatch_policy, descriptors::Location{registered.library}};
  }
  if (!servlet.max_body) servlet.max_body = registered.max_size;
}

void check_routes(const std::vector<descriptors::Servlet>& servlets, const std::vector<RegisteredClass>& classes,
                  descriptors::Diagnostics& diagnostics) {
  std::map<std::string, const descriptors::Servlet*> by_pattern;
  for (const descriptors::Servlet& servlet : servlets) {
    for (const std::string& pattern : servlet.url_patterns) by_pattern[pattern] = &servlet;
  }
  std::map<std::string, const descriptors::Servlet*> by_method_and_shape;
  for (const descriptors::Servlet& route : servlets) {
    const RegisteredClass* registered = find_class(classes, route.class_name, servlet_kinds);
    if (registered == nullptr || !registered->is_route()) continue;
    const auto report = [&](const std::string& fault, std::string advice) {
      diagnostics.error(route.location, fmt::format("the route '{}' {}", route.name, fault), std::move(advice));
    };
    if (std::string fault = fault_in_route_path(registered->path); !fault.empty()) {
      report("has a path that is not valid", std::move(fault));
      continue;
    }
    if (!route.url_patterns.empty()) report("has a servlet-mapping", "a route's path is given in its code alone");
    if (!std::ranges::all_of(registered->protocols, http::is_valid_header_name)) {
      report("has a sub-protocol whose name is not valid", "use letters, digits, dots and dashes");
    }
    const auto [first, is_new] =
        by_method_and_shape.emplace(method_of(*registered) + shape_of_route_path(registered->path), &route);
    if (!is_new) report(fmt::format("answers the same requests as '{}'", first->second->name), "change or remove one");
    // The pattern "/" is the default servlet's, which gets only what nothing else answers.
    const auto servlet = by_pattern.find(registered->path == "/" ? "" : registered->path);
    if (servlet != by_pattern.end() && servlet->second != &route && !servlet->second->is_file_servlet) {
      report(fmt::format("has the path of servlet '{}'", servlet->second->name), "change or remove one");
    }
  }
}

ServletsByPattern check_patterns(const std::vector<descriptors::Servlet>& servlets,
                                 descriptors::Diagnostics& diagnostics) {
  ServletsByPattern mappings;
  for (const descriptors::Servlet& servlet : servlets) {
    for (const std::string& pattern : servlet.url_patterns) {
      const descriptors::Servlet* rival = std::exchange(mappings[pattern], &servlet);
      if (!ServletsByPattern::is_valid(pattern)) {
        diagnostics.error(servlet.location, fmt::format("servlet '{}' is registered at '{}'", servlet.name, pattern),
                          "a path starts with '/' or '*.'");
      } else if (rival != nullptr && rival != &servlet) {
        diagnostics.error(servlet.location,
                          fmt::format("servlets '{}' and '{}' both answer at '{}'", rival->name, servlet.name, pattern),
                          "give one of them a servlet-mapping in web.xml");
      }
    }
  }
  return mappings;
}

}  // namespace

std::vector<descriptors::Servlet> list_servlets(const descriptors::Module& module,
                                                const std::vector<RegisteredClass>& classes) {
  std::vector<descriptors::Servlet> servlets = module.servlets;
  std::set<const RegisteredClass*> declared;
  for (descriptors::Servlet& servlet : servlets) {
    const RegisteredClass* registered = find_class(classes, servlet.class_name, servlet_kinds);
    if (registered == nullptr) continue;
    declared.insert(registered);
    servlet.is_file_servlet = false;
    add_registered_settings(servlet, *registered);
  }
  for (const RegisteredClass& each : classes) {
    if ((each.kind != REEVE_SERVLET && !each.is_route()) || declared.contains(&each)) continue;
    servlets.push_back(
        {.name = each.class_name, .location = descriptors::Location{each.library}, .class_name = each.class_name});
    add_registered_settings(servlets.back(), each);
  }
  return servlets;
}

std::string method_of(const RegisteredClass& route) {
  return route.kind == REEVE_WEBSOCKET ? "GET" : route.class_name.substr(0, route.class_name.find(' '));
}

void check_servlets(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                    descriptors::Diagnostics& diagnostics) {
  const std::vector<descriptors::Servlet> servlets = list_servlets(module, classes);
  const ServletsByPattern mappings = check_patterns(servlets, diagnostics);
  check_routes(servlets, classes, diagnostics);
  if (const auto& fallback = module.replies.fallback;
      fallback && StaticFiles{module}.find(fallback->path.value) == nullptr) {
    diagnostics.error(fallback->path.location,
                      fmt::format("the module serves no file {}", descriptors::quote(fallback->path.value)),
                      "the fallback is a static file, outside WEB-INF");
  }
  for (const auto& [status, path] : module.pages.error_pages) {
    const auto* servlet = is_in_reserved_folder(path.value) ? nullptr : mappings.match(path.value).value;
    if (read_error_page(module, path.value) || (servlet != nullptr && !(*servlet)->is_file_servlet)) continue;
    diagnostics.warning(path.location, fmt::format("the error page {} is unused", descriptors::quote(path.value)),
                        "name a servlet's path, or a file of at most 1 MiB that is not a JSP page");
  }
}

}  // namespace reeve::containers
