#include "server/containers/web/servlet_list.hpp"

#include <set>
#include <utility>

#include <fmt/format.h>
#include <reeve/operations.h>

#include "descriptors/text.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/containers/web/static_files.hpp"

namespace reeve::containers {
namespace {

using ServletsByPattern = PatternMap<const descriptors::Servlet*>;

void map_to_default_path(descriptors::Servlet& servlet, const RegisteredClass& registered) {
  if (!servlet.url_patterns.empty()) return;
  servlet.url_patterns.push_back(registered.path.empty() ? "/" + servlet.name : registered.path);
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
    const RegisteredClass* registered = find_class(classes, servlet.class_name, {REEVE_SERVLET});
    if (registered == nullptr) continue;
    declared.insert(registered);
    servlet.is_file_servlet = false;
    map_to_default_path(servlet, *registered);
  }
  for (const RegisteredClass& each : classes) {
    if (each.kind != REEVE_SERVLET || declared.contains(&each)) continue;
    servlets.push_back(
        {.name = each.class_name, .location = descriptors::Location{each.library}, .class_name = each.class_name});
    map_to_default_path(servlets.back(), each);
  }
  return servlets;
}

void check_servlets(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                    descriptors::Diagnostics& diagnostics) {
  const std::vector<descriptors::Servlet> servlets = list_servlets(module, classes);
  const ServletsByPattern mappings = check_patterns(servlets, diagnostics);
  for (const auto& [status, path] : module.pages.error_pages) {
    const auto* servlet = is_in_reserved_folder(path.value) ? nullptr : mappings.match(path.value).value;
    if (read_error_page(module, path.value) || (servlet != nullptr && !(*servlet)->is_file_servlet)) continue;
    diagnostics.warning(path.location, fmt::format("the error page {} is unused", descriptors::quote(path.value)),
                        "name a servlet's path, or a file of at most 1 MiB that is not a JSP page");
  }
}

}  // namespace reeve::containers
