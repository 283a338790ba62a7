#include "server/containers/web/web_module.hpp"

#include <algorithm>
#include <limits>
#include <set>
#include <vector>

namespace reeve::containers {

WebModule::WebModule(const Module& module, const descriptors::Resolution& resolution,
                     descriptors::Diagnostics& diagnostics)
    : module_(module),
      access_rules_(module.descriptor().security),
      sessions_(module.context(), module.descriptor()),
      files_(module.descriptor()) {
  collect_servlets();
  for (std::deque<Servlet>* list : {&servlets_, &file_servlets_}) {
    for (Servlet& servlet : *list) {
      map_servlet(servlet, diagnostics);
      const auto policy =
          resolution.dispatch_policy(name(), descriptors::ComponentKind::servlet, servlet.descriptor.name);
      servlet.binding = &context().dispatcher.bind(name(), policy ? policy->value : "");
    }
  }
  if (!files_.all().empty()) {
    files_binding_ =
        &context().dispatcher.bind(name(), module.descriptor().dispatch_policy.value_or(descriptors::Name{}).value);
  }
  collect_welcome_paths();
  collect_error_pages(diagnostics);
}

void WebModule::collect_servlets() {
  std::set<const Registration*> declared;
  for (const descriptors::Servlet& servlet : module_.descriptor().servlets) {
    if (const Registration* registration = module_.find(servlet.class_name, {REEVE_SERVLET})) {
      servlets_.push_back({servlet, registration});
      declared.insert(registration);
    } else if (servlet.is_file_servlet) {
      file_servlets_.push_back({servlet});
    }
  }
  for (const Registration& each : module_.registrations()) {
    if (each.kind != REEVE_SERVLET || declared.contains(&each)) continue;
    servlets_.push_back({{.name = each.class_name, .location = descriptors::Location{each.library->name()}}, &each});
  }
}

void WebModule::map_servlet(Servlet& servlet, descriptors::Diagnostics& diagnostics) {
  descriptors::Servlet& descriptor = servlet.descriptor;
  if (descriptor.url_patterns.empty() && servlet.registration != nullptr) {
    const std::string& path = servlet.registration->path;
    descriptor.url_patterns.push_back(path.empty() ? "/" + descriptor.name : path);
  }
  for (const std::string& pattern : descriptor.url_patterns) {
    const Servlet* rival = std::exchange(mappings_[pattern], &servlet);
    if (!PatternMap<const Servlet*>::is_valid(pattern)) {
      diagnostics.error(descriptor.location,
                        fmt::format("servlet '{}' is registered at '{}'", descriptor.name, pattern),
                        "a path starts with '/' or '*.'");
    } else if (rival != nullptr && rival != &servlet) {
      diagnostics.error(
          descriptor.location,
          fmt::format("servlets '{}' and '{}' both answer at '{}'", rival->descriptor.name, descriptor.name, pattern),
          "give one of them a servlet-mapping in web.xml");
    }
  }
}

void WebModule::start() {
  std::vector<Servlet*> order;
  order.reserve(servlets_.size());
  for (Servlet& servlet : servlets_) order.push_back(&servlet);
  std::ranges::stable_sort(order, {}, [](const Servlet* servlet) {
    return servlet->descriptor.load_on_startup.value_or(std::numeric_limits<int>::max());
  });
  for (Servlet* servlet : order) {
    servlet->object = servlet->registration->create(servlet->descriptor.name, servlet->descriptor.init_parameters, {});
  }
}

void WebModule::stop() {
  for (Servlet& servlet : servlets_) servlet.object.reset();
}

}  // namespace reeve::containers
