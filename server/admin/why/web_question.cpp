#include "server/admin/why/web_question.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>
#include <reeve/detail/http_text.hpp>

#include "descriptors/explain.hpp"
#include "descriptors/text.hpp"

namespace reeve::admin {
namespace {

using containers::WebModule;

bool is_url(std::string_view text) {
  return text.starts_with('/') || text.starts_with("http://") || text.starts_with("https://");
}

std::string path_in(std::string_view url) {
  if (!url.starts_with('/')) url.remove_prefix(std::min(url.size(), url.find('/', url.find("://") + 3)));
  std::string path;
  for (const char character : url.substr(0, url.find_first_of("?#"))) {
    path += character == '+' ? "%2B" : std::string{character};
  }
  return path.empty() ? "/" : http_text::form_decode(path);
}

WebModule::Target target_for(const WebModule& module, std::string_view method, const std::string& path) {
  return module.find(http::Request{.method = method, .path = path});
}

}  // namespace

std::optional<WebQuestion> read_web_question(std::string_view target) {
  if (is_url(target)) return WebQuestion{.path = path_in(target)};
  const std::string_view method = http_text::take_until(target, ' ');
  if (!descriptors::is_http_token(method) || !is_url(target)) return std::nullopt;
  return WebQuestion{std::string{method}, path_in(target)};
}

WebHandler handler_of(const WebModule& module, const containers::Servlet& servlet) {
  const descriptors::Servlet& declared = servlet.descriptor;
  std::string description =
      fmt::format("{} {} of {}", declared.is_route ? "route" : "servlet", declared.name, module.context().application);
  const auto& policy = declared.dispatch_policy ? declared.dispatch_policy : module.descriptor().dispatch_policy;
  if (policy && (declared.is_route || descriptors::is_from_code(*policy))) {
    description += ", with " + descriptors::describe_policy(*policy);
  }
  return {servlet.binding, &servlet, std::move(description)};
}

std::vector<WebHandler> handlers_for(const WebModule& module, const WebQuestion& question) {
  const std::string& application = module.context().application;
  const WebModule::Target target =
      target_for(module, question.method.empty() ? "GET" : std::string_view{question.method}, question.path);
  std::vector<WebHandler> handlers;
  if (const containers::Servlet* servlet = target.found_servlet()) {
    handlers.push_back(handler_of(module, *servlet));
  } else if (target.file != nullptr) {
    handlers.push_back({module.binding_of(target), &module, "a static file of " + application});
  }
  if (question.method.empty()) {
    for (const std::string_view method : {"POST", "PUT", "PATCH", "DELETE"}) {
      const containers::Servlet* route = target_for(module, method, question.path).found_servlet();
      if (route != nullptr && route->descriptor.is_route) handlers.push_back(handler_of(module, *route));
    }
  }
  if (!handlers.empty()) return handlers;

  const std::string path = descriptors::quote(question.path);
  if (!target.allowed_methods.empty()) {
    throw std::runtime_error{
        fmt::format("nothing answers {} at {}, which takes {}", question.method, path, target.allowed_methods)};
  }
  if (!module.filters_for(std::string_view{question.path}.substr(module.context_root().size()), target, false)
           .empty()) {
    return {{module.binding_of(target), &module, "answered only by the filters of " + application}};
  }
  throw std::runtime_error{fmt::format("no servlet answers at {}, and no file or route", path)};
}

}  // namespace reeve::admin
