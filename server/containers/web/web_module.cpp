#include "server/containers/web/web_module.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "server/containers/web/servlet_list.hpp"

namespace reeve::containers {

WebModule::WebModule(const Module& module, const descriptors::Resolution& resolution)
    : module_(module),
      access_rules_(module.descriptor().security),
      sessions_(module.context(), module.descriptor()),
      files_(module.descriptor()) {
  for (descriptors::Servlet& descriptor : list_servlets(module.descriptor(), module.classes())) {
    const auto policy = resolution.dispatch_policy(name(), descriptors::ComponentKind::servlet, descriptor.name);
    Servlet& servlet = (descriptor.is_file_servlet ? file_servlets_ : servlets_).emplace_back();
    servlet.registration = module.find(descriptor.class_name, {REEVE_SERVLET});
    servlet.binding = &context().dispatcher.bind(name(), policy ? policy->value : "");
    servlet.descriptor = std::move(descriptor);
    for (const std::string& pattern : servlet.descriptor.url_patterns) mappings_[pattern] = &servlet;
  }
  if (!files_.all().empty()) {
    files_binding_ =
        &context().dispatcher.bind(name(), module.descriptor().dispatch_policy.value_or(descriptors::Name{}).value);
  }
  collect_welcome_paths();
  collect_error_pages();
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
