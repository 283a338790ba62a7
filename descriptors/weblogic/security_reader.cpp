#include "descriptors/weblogic/security_reader.hpp"

#include <map>
#include <set>

#include <fmt/format.h>

#include "descriptors/unique_names.hpp"
#include "descriptors/weblogic/token_reader.hpp"
#include "descriptors/weblogic/url_paths.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

std::vector<std::string> read_http_methods(const Element& collection, std::string_view name) {
  std::vector<std::string> methods;
  for (const Element& element : collection.children(name)) {
    const auto method = element.nonempty();
    if (!method) continue;
    // Methods are compared exactly, so "get" would protect nothing.
    if (!is_http_token(method->value) ||
        std::ranges::any_of(method->value, [](char c) { return c >= 'a' && c <= 'z'; })) {
      element.reject("it must be one HTTP method, in capitals");
    } else {
      methods.push_back(method->value);
    }
  }
  return methods;
}

WebResourceCollection read_collection(const Element& element) {
  WebResourceCollection collection{.methods = read_http_methods(element, "http-method"),
                                   .omitted_methods = read_http_methods(element, "http-method-omission")};
  if (!collection.methods.empty() && !collection.omitted_methods.empty()) {
    element.diagnostics().error(element.location(),
                                element.label() + " may have only one of <http-method> and <http-method-omission>");
  }
  element.child("web-resource-name").ignore();
  const std::vector<Element> patterns = element.children("url-pattern");
  if (patterns.empty()) element.required("url-pattern");
  for (const Element& written : patterns) {
    if (auto pattern = read_url_pattern(written, PatternUse::protection))
      collection.url_patterns.push_back(std::move(*pattern));
  }
  return collection;
}

SecurityConstraint read_security_constraint(const Element& element) {
  SecurityConstraint constraint{.location = element.strict().location()};
  for (const Element& collection : element.children("web-resource-collection")) {
    constraint.collections.push_back(read_collection(collection));
  }
  if (constraint.collections.empty()) element.required("web-resource-collection");
  if (const Element roles = element.child("auth-constraint")) constraint.roles = roles.texts("role-name");
  const Element guarantee = element.child("user-data-constraint").required("transport-guarantee");
  constraint.needs_tls =
      guarantee.choice<bool>({{"NONE", false}, {"INTEGRAL", true}, {"CONFIDENTIAL", true}}).value_or(false);
  return constraint;
}

// The methods that the constraints on one URL pattern cover between them.
struct MethodCoverage {
  Location location;  // of the first of those constraints
  std::set<std::string> listed;
  // Set once a collection covers all methods but a few. It holds those that every such collection omits.
  std::optional<std::set<std::string>> omitted;

  void add(const WebResourceCollection& collection) {
    listed.insert(collection.methods.begin(), collection.methods.end());
    if (!collection.methods.empty()) return;
    if (!omitted) omitted.emplace(collection.omitted_methods.begin(), collection.omitted_methods.end());
    std::erase_if(*omitted, [&](const std::string& method) { return !contains(collection.omitted_methods, method); });
  }
};

// The servlet specification leaves uncovered methods open, and asks that the deployer is told. In Java a servlet
// refuses the methods that its class lacks, but here one handler gets them all.
void report_uncovered_methods(const std::vector<SecurityConstraint>& constraints, Diagnostics& diagnostics) {
  std::map<std::string, MethodCoverage> by_pattern;
  for (const SecurityConstraint& constraint : constraints) {
    for (const WebResourceCollection& collection : constraint.collections) {
      for (const std::string& pattern : collection.url_patterns) {
        by_pattern.try_emplace(pattern, MethodCoverage{constraint.location}).first->second.add(collection);
      }
    }
  }
  for (auto& [pattern, coverage] : by_pattern) {
    if (!coverage.omitted) {
      diagnostics.warning(coverage.location,
                          fmt::format("at {} the security constraints cover only {}, so anyone may use other methods",
                                      quote(pattern), fmt::join(coverage.listed, ", ")),
                          "add <deny-uncovered-http-methods/> to <web-app>, or remove each <http-method>");
      continue;
    }
    // An omission names the methods that it leaves open, so it is no surprise to its author.
    std::erase_if(*coverage.omitted,
                  [&listed = coverage.listed](const std::string& method) { return listed.contains(method); });
    if (coverage.omitted->empty()) continue;
    diagnostics.note(coverage.location, fmt::format("at {} no security constraint covers {}", quote(pattern),
                                                    fmt::join(*coverage.omitted, ", ")));
  }
}

void read_login(const Element& login, Security& security) {
  if (const Element realm = login.child("realm-name"); realm.reference()) {
    security.realm = realm.nonempty().value_or(Name{}).value;
  }
  const Element method = login.child("auth-method");
  if (lower_case(method.text_or("basic")) == "basic") return;
  const auto needs_login = [](const SecurityConstraint& constraint) {
    return constraint.roles && !constraint.roles->empty();
  };
  if (std::ranges::any_of(security.constraints, needs_login)) {
    method.reject("only BASIC can be enforced",
                  "use BASIC, or leave <auth-method> out and use <bearer-tokens> or a trusted-proxy");
  } else {
    method.leave_unused();
  }
}

}  // namespace

RoleAssignments read_role_assignments(const Element& parent) {
  RoleAssignments assignments;
  UniqueNames names{"security-role-assignment", parent.diagnostics()};
  for (const Element& element : parent.children("security-role-assignment")) {
    const auto role = names.admit(element.strict().required("role-name").nonempty());
    std::vector<std::string> principals = element.texts("principal-name");
    const bool external = static_cast<bool>(element.one_of({"externally-defined", "global-role"}));
    if (!role) continue;
    if (external) principals.push_back(role->value);
    assignments.emplace(role->value, std::move(principals));
  }
  return assignments;
}

Security read_security(const Element& web_app, const Element& weblogic_web_app, const RoleAssignments& inherited) {
  Security security;
  for (const Element& element : web_app.children("security-constraint")) {
    security.constraints.push_back(read_security_constraint(element));
  }
  security.deny_uncovered_methods = static_cast<bool>(web_app.child("deny-uncovered-http-methods"));
  if (!security.deny_uncovered_methods) report_uncovered_methods(security.constraints, web_app.diagnostics());
  for (const Element& element : web_app.children("security-role")) {
    if (const auto role = element.required("role-name").nonempty()) security.roles.push_back(role->value);
  }
  security.bearer_tokens = read_bearer_tokens(weblogic_web_app.child("bearer-tokens"));
  read_login(web_app.child("login-config"), security);

  RoleAssignments& assignments = security.role_assignments;
  assignments = read_role_assignments(weblogic_web_app);
  assignments.insert(inherited.begin(), inherited.end());
  const auto assign_to_own_name = [&](const std::vector<std::string>& roles) {
    for (const std::string& role : roles) {
      if (role != "*" && role != "**") assignments.emplace(role, std::vector{role});
    }
  };
  assign_to_own_name(security.roles);
  for (const SecurityConstraint& constraint : security.constraints) {
    if (constraint.roles) assign_to_own_name(*constraint.roles);
  }
  return security;
}

Parameters read_role_links(const Element& servlet) {
  Parameters links;
  for (const Element& reference : servlet.lenient().children("security-role-ref")) {
    const Element name_element = reference.required("role-name");
    const auto name = name_element.nonempty();
    const std::string role = reference.child("role-link").text_or(name ? name->value : "");
    if (name && links.emplace(name->value, role).first->second != role) {
      name_element.reject("an earlier <security-role-ref> links that name to another role");
    }
  }
  return links;
}

void check_role_links(const std::vector<Servlet>& servlets, const Security& security, Diagnostics& diagnostics) {
  for (const Servlet& servlet : servlets) {
    for (const auto& [name, role] : servlet.role_links) {
      if (role == "**" || security.role_assignments.contains(role)) continue;
      diagnostics.warning(servlet.location,
                          fmt::format("the servlet {} refers to the role {}, which is not declared, so nobody has it",
                                      quote(servlet.name), quote(role)),
                          "declare it in a <security-role>");
    }
  }
}

}  // namespace reeve::descriptors::weblogic
