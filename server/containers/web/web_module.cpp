#include "server/containers/web/web_module.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "server/containers/web/servlet_list.hpp"

namespace reeve::containers {

WebModule::WebModule(const Module& module)
    : module_(module),
      access_rules_(module.descriptor().security),
      sessions_(module.context(), module.descriptor()),
      filter_list_(module.descriptor(), module.classes()),
      files_(module.descriptor()) {
  const descriptors::Name default_policy = module.descriptor().dispatch_policy.value_or(descriptors::Name{});
  for (descriptors::Servlet& descriptor : list_servlets(module.descriptor(), module.classes())) {
    Servlet& servlet = (descriptor.is_file_servlet ? file_servlets_ : servlets_).emplace_back();
    servlet.registered = find_class(module.classes(), descriptor.class_name, servlet_kinds);
    servlet.registration = module.find(descriptor.class_name, servlet_kinds);
    servlet.binding = &context().dispatcher.bind(name(), descriptor.dispatch_policy.value_or(default_policy).value);
    servlet.descriptor = std::move(descriptor);
    for (const std::string& pattern : servlet.descriptor.url_patterns) mappings_[pattern] = &servlet;
    if (servlet.registered != nullptr && servlet.registered->is_route()) {
      routes_.add(method_of(*servlet.registered), servlet.registered->path, &servlet);
    }
  }
  for (const descriptors::Filter& filter : filter_list_.filters()) filters_.push_back({filter.name});
  for (const RegisteredClass& each : module.classes()) {
    if (each.kind != REEVE_AUTHENTICATOR) continue;
    authenticator_ = Interceptor{each.class_name};
    if (!each.dispatch_policy.empty())
      authenticator_binding_ = &context().dispatcher.bind(name(), each.dispatch_policy);
  }
  if (!files_.all().empty() || !filters_.empty() || authenticator_ || token_check() != nullptr) {
    default_binding_ = &context().dispatcher.bind(name(), default_policy.value);
  }
  collect_welcome_paths();
  collect_error_pages();
}

threads::Executor& WebModule::sign_in_executor() const {
  return authenticator_binding_ != nullptr ? authenticator_binding_->executor() : *context().sign_ins;
}

void WebModule::start() {
  sessions_.start();
  if (authenticator_) {
    authenticator_->object =
        module_.find(authenticator_->name, {REEVE_AUTHENTICATOR})->create(authenticator_->name, {}, {});
  }
  for (std::size_t index = 0; index < filters_.size(); ++index) {
    const descriptors::Filter& filter = filter_list_.filters()[index];
    filters_[index].object =
        module_.find(filter.class_name, {REEVE_FILTER})->create(filter.name, filter.init_parameters, {});
  }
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
  for (Interceptor& filter : filters_) filter.object.reset();
  if (authenticator_) authenticator_->object.reset();
  sessions_.stop();
}

}  // namespace reeve::containers
