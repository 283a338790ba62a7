#include <array>

#include <fmt/format.h>

#include "descriptors/weblogic/component_list.hpp"
#include "descriptors/weblogic/module_reader.hpp"
#include "descriptors/weblogic/naming_reader.hpp"
#include "descriptors/weblogic/pages_reader.hpp"
#include "descriptors/weblogic/reply_options_reader.hpp"
#include "descriptors/weblogic/security_reader.hpp"
#include "descriptors/weblogic/session_reader.hpp"
#include "descriptors/weblogic/url_paths.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view policy_parameter = "wl-dispatch-policy";

// `policy`, unless it is null, receives the wl-dispatch-policy parameter.
Parameters read_parameters(const Element& parent, std::string_view element_name, std::optional<Name>* policy) {
  Parameters parameters;
  UniqueNames names{element_name, parent.diagnostics()};
  for (const Element& element : parent.children(element_name)) {
    const auto name = names.admit(element.required("param-name").nonempty());
    const auto value = element.required("param-value").reference();
    if (!name) continue;
    parameters.emplace(name->value, value ? value->value : "");
    Nearest nearest{name->value};
    nearest.consider(policy_parameter);
    if (policy != nullptr && name->value == policy_parameter) {
      *policy = value;
    } else if (nearest.is_typo()) {
      parent.diagnostics().warning(
          name->location, fmt::format("this {} sets no dispatch policy", element_name),
          policy != nullptr ? nearest.suggestion() : "write <wl-dispatch-policy> in weblogic.xml");
    }
  }
  return parameters;
}

// -1 means that it is not set, so the code's or the server's limit applies.
std::optional<std::uint64_t> read_size_limit(const Element& element) {
  constexpr std::int64_t largest = std::int64_t{1} << 50U;
  if (element.text_or("-1") == "-1") return std::nullopt;
  return element.size(0, largest);
}

void read_multipart_config(const Element& config, Servlet& servlet) {
  servlet.max_body = read_size_limit(config.child("max-request-size"));
  servlet.max_file_size = read_size_limit(config.child("max-file-size"));
  config.leave_unused({"file-size-threshold"});
  config.warn_unsupported("location", "a large body is kept in the domain's state/uploads");
}

void read_servlet(const Element& element, Servlet& servlet) {
  servlet.location = element.location();
  servlet.class_name = element.child("servlet-class").text_or(servlet.name);
  servlet.init_parameters = read_parameters(element, "init-param", &servlet.dispatch_policy);
  servlet.role_links = read_role_links(element);
  read_multipart_config(element.lenient().child("multipart-config"), servlet);
  const Element order = element.child("load-on-startup");
  if (order.reference()) {
    const auto position = order.integer(-xml::int_max, xml::int_max);
    if (position && *position >= 0) servlet.load_on_startup = static_cast<int>(*position);
  } else if (order) {
    servlet.load_on_startup = 0;
  }
  if (const Element enabled = element.child("enabled"); !enabled.boolean().value_or(true)) {
    enabled.reject("a servlet cannot be switched off here",
                   "take it out of the library, or deny it with a <security-constraint>");
  }
}

void read_mappings(const Element& web_app, ComponentList<Servlet>& servlets) {
  std::map<std::string, Name> owners;  // the servlet of each pattern, and where it got it
  for (const Element& mapping : web_app.children("servlet-mapping")) {
    const auto name = mapping.required("servlet-name").nonempty();
    const std::vector<Element> patterns = mapping.children("url-pattern");
    if (patterns.empty()) mapping.required("url-pattern");
    for (const Element& element : patterns) {
      const auto pattern = read_url_pattern(element, PatternUse::mapping);
      if (!pattern || !name) continue;
      const auto [owner, added] = owners.emplace(*pattern, Name{name->value, element.location()});
      if (added) {
        servlets.mention(*name).url_patterns.push_back(*pattern);
      } else if (owner->second.value != name->value) {
        element.reject("that pattern is already mapped to " + quote(owner->second.value),
                       "the first is at " + owner->second.location.to_string());
      }
    }
  }
}

void read_dispatchers(const Element& element, FilterMapping& mapping) {
  enum class Dispatcher : std::uint8_t { request, error, never_happens };
  const std::vector<Element> dispatchers = element.children("dispatcher");
  mapping.on_request = dispatchers.empty();
  for (const Element& each : dispatchers) {
    const auto dispatcher = each.choice<Dispatcher>({{"REQUEST", Dispatcher::request},
                                                     {"ERROR", Dispatcher::error},
                                                     {"FORWARD", Dispatcher::never_happens},
                                                     {"INCLUDE", Dispatcher::never_happens},
                                                     {"ASYNC", Dispatcher::never_happens}});
    mapping.on_request = mapping.on_request || dispatcher == Dispatcher::request;
    mapping.on_error = mapping.on_error || dispatcher == Dispatcher::error;
  }
  if (!mapping.on_request && !mapping.on_error) {
    element.diagnostics().warning(
        element.location(), "this <filter-mapping> is unused: no request is forwarded, included or dispatched again",
        "add <dispatcher>REQUEST</dispatcher>");
  }
}

// A filter may restrict access, so whatever is unknown or doubtful in its mapping is an error.
void read_filters(const Element& web_app, Module& module) {
  ComponentList<Filter> filters{"filter", module.filters, web_app.diagnostics()};
  for (const Element& element : web_app.children("filter")) {
    if (Filter* filter = filters.declare(element.required("filter-name").nonempty())) {
      filter->class_name = element.child("filter-class").text_or(filter->name);
      filter->init_parameters = read_parameters(element, "init-param", nullptr);
      element.leave_unused({"async-supported"});
    } else {
      element.ignore();
    }
  }
  for (const Element& each : web_app.children("filter-mapping")) {
    const Element element = each.strict();
    FilterMapping mapping;
    if (element.children({"url-pattern", "servlet-name"}).empty()) element.required("url-pattern");
    mapping.url_patterns = read_url_patterns(element, "url-pattern", PatternUse::protection);
    for (const Element& servlet : element.children("servlet-name")) {
      if (auto name = servlet.nonempty()) mapping.servlet_names.push_back(std::move(*name));
    }
    read_dispatchers(element, mapping);
    if (const auto name = element.required("filter-name").nonempty()) {
      mapping.filter = filters.mention(*name).name;
      module.filter_mappings.push_back(std::move(mapping));
    }
  }
}

// Java servers call their servlet for static files by these names, and web.xml may map one without declaring it.
bool names_file_servlet(const Servlet& servlet) {
  static constexpr std::array<std::string_view, 6> classes{"default",
                                                           "FileServlet",
                                                           "weblogic.servlet.FileServlet",
                                                           "io.undertow.servlet.handlers.DefaultServlet",
                                                           "org.apache.catalina.servlets.DefaultServlet",
                                                           "org.eclipse.jetty.servlet.DefaultServlet"};
  return contains(classes, servlet.class_name);
}

void mark_file_servlets(std::vector<Servlet>& servlets, Diagnostics& diagnostics) {
  for (Servlet& servlet : servlets) {
    servlet.is_file_servlet = names_file_servlet(servlet);
    const bool has_options = servlet.init_parameters.size() > servlet.init_parameters.count(policy_parameter);
    if (servlet.is_file_servlet && has_options) {
      diagnostics.warning(servlet.location,
                          "the servlet for static files has no options, so its <init-param> is ignored");
    }
  }
}

}  // namespace

void read_web_module(const Element& web_app, const Element& weblogic_web_app, const RoleAssignments& inherited,
                     Module& module) {
  ComponentList<Servlet> servlets{"servlet", module.servlets, web_app.diagnostics()};
  for (const Element& element : web_app.children("servlet")) {
    if (Servlet* servlet = servlets.declare(element.required("servlet-name").nonempty())) {
      read_servlet(element, *servlet);
    } else {
      element.ignore();
    }
  }
  read_mappings(web_app, servlets);
  read_filters(web_app, module);
  module.context_parameters = read_parameters(web_app, "context-param", nullptr);

  UniqueNames described{"servlet-descriptor", web_app.diagnostics()};
  for (const Element& element : weblogic_web_app.children("servlet-descriptor")) {
    const auto name = described.admit(element.required("servlet-name").nonempty());
    const auto policy = element.child("dispatch-policy").reference();
    const auto max_body = read_size_limit(element.lenient().child("max-post-size"));
    if (!name) continue;
    Servlet& servlet = servlets.mention(*name);
    if (max_body) servlet.max_body = max_body;
    if (policy) servlet.dispatch_policy = policy;
  }
  if (const Element policy = weblogic_web_app.child("wl-dispatch-policy"); policy.reference()) {
    module.dispatch_policy = policy.nonempty();
  }
  if (auto root = read_context_root(weblogic_web_app.child("context-root"))) module.context_root = std::move(*root);

  mark_file_servlets(module.servlets, web_app.diagnostics());

  module.security = read_security(web_app, weblogic_web_app, inherited);
  check_role_links(module.servlets, module.security, web_app.diagnostics());
  module.pages = read_pages(web_app);
  module.replies = read_reply_options(weblogic_web_app);
  module.sessions = read_sessions(web_app.child("session-config"), weblogic_web_app.child("session-descriptor"));
  module.naming = read_naming(web_app);
  read_naming_targets(weblogic_web_app, module.naming);
}

}  // namespace reeve::descriptors::weblogic
