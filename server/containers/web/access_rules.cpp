#include "server/containers/web/access_rules.hpp"

#include <algorithm>
#include <array>

#include "descriptors/text.hpp"

namespace reeve::containers {
namespace {

/// A handler answers HEAD as it answers GET, so a constraint on GET also covers HEAD.
bool covers(const descriptors::WebResourceCollection& collection, std::string_view method) {
  if (collection.methods.empty()) return !descriptors::contains(collection.omitted_methods, method);
  return descriptors::contains(collection.methods, method) ||
         (method == "HEAD" && descriptors::contains(collection.methods, "GET"));
}

/// The role that every user who has logged in has.
constexpr std::string_view any_user_role = "**";

bool is_standard_method(std::string_view method) {
  static constexpr std::array<std::string_view, 8> methods{"GET",    "HEAD",  "POST",    "PUT",
                                                           "DELETE", "PATCH", "OPTIONS", "TRACE"};
  return descriptors::contains(methods, method);
}

bool has_lower_case(std::string_view method) {
  return std::ranges::any_of(method, [](char c) { return c >= 'a' && c <= 'z'; });
}

bool names_methods(const descriptors::WebResourceCollection& collection) {
  return !collection.methods.empty() || !collection.omitted_methods.empty();
}

}  // namespace

AccessRules::AccessRules(const descriptors::Security& security) : security_(security) {
  for (const auto& constraint : security.constraints) {
    for (const auto& collection : constraint.collections) {
      for (const std::string& pattern : collection.url_patterns) rules_[pattern].push_back({&constraint, &collection});
    }
  }
}

AccessRules::Decision AccessRules::decide(std::string_view method, std::string_view path, const Caller* caller,
                                          bool is_secure) const {
  if (security_.constraints.empty()) return Decision::allowed;
  const std::vector<Rule>* rules = rules_.match(path).value;
  if (rules == nullptr) return Decision::allowed;

  // Constraints combine: one that admits nobody overrides all others, and otherwise the most lenient wins.
  bool covered = false;
  bool admitted = false;
  bool needs_tls = true;
  for (const auto& [constraint, collection] : *rules) {
    // A handler might take "delete" for DELETE, which a constraint that names DELETE would not.
    if (names_methods(*collection) && has_lower_case(method)) return Decision::forbidden;
    if (!covers(*collection, method)) continue;
    const auto& roles = constraint->roles;
    if (roles && roles->empty()) return Decision::forbidden;
    covered = true;
    admitted = admitted || !roles || admits(*roles, caller);
    needs_tls = needs_tls && constraint->needs_tls;
  }
  if (!covered) {
    // A handler that does not look at the method would answer a made-up one as it answers GET.
    const bool is_open = !security_.deny_uncovered_methods && is_standard_method(method);
    return is_open ? Decision::allowed : Decision::forbidden;
  }
  if (needs_tls && !is_secure) return Decision::needs_tls;
  if (admitted) return Decision::allowed;
  return caller == nullptr ? Decision::needs_login : Decision::forbidden;
}

bool AccessRules::admits(const std::vector<std::string>& roles, const Caller* caller) const {
  return std::ranges::any_of(roles_of(caller), [&](std::string_view held) {
    return descriptors::contains(roles, held) ||
           (descriptors::contains(roles, "*") && held != any_user_role && descriptors::contains(security_.roles, held));
  });
}

std::vector<std::string_view> AccessRules::roles_of(const Caller* caller) const {
  const auto is_caller = [caller](const std::string& principal) {
    return is_user(caller, principal) || is_in_group(caller, principal);
  };
  std::vector<std::string_view> roles;
  for (const auto& [role, principals] : security_.role_assignments) {
    if (std::ranges::any_of(principals, is_caller)) roles.emplace_back(role);
  }
  if (caller != nullptr) roles.push_back(any_user_role);
  return roles;
}

std::vector<std::string_view> AccessRules::roles_of(const Caller* caller, const descriptors::Servlet& servlet) const {
  std::vector<std::string_view> roles = roles_of(caller);
  if (servlet.role_links.empty()) return roles;

  // A name that the servlet links to a role means that role, even if another role has the name.
  std::vector<std::string_view> names = roles;
  std::erase_if(names, [&servlet](std::string_view name) { return servlet.role_links.contains(name); });
  for (const auto& [name, role] : servlet.role_links) {
    if (descriptors::contains(roles, role)) names.emplace_back(name);
  }
  return names;
}

}  // namespace reeve::containers
