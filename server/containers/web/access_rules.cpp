#include "server/containers/web/access_rules.hpp"

#include <algorithm>

#include "descriptors/text.hpp"

namespace reeve::containers {
namespace {

/// A handler answers HEAD as it answers GET, so a constraint on GET also covers HEAD.
bool covers(const descriptors::WebResourceCollection& collection, std::string_view method) {
  if (collection.methods.empty()) return !descriptors::contains(collection.omitted_methods, method);
  return descriptors::contains(collection.methods, method) ||
         (method == "HEAD" && descriptors::contains(collection.methods, "GET"));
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
    if (!covers(*collection, method)) continue;
    const auto& roles = constraint->roles;
    if (roles && roles->empty()) return Decision::forbidden;
    covered = true;
    admitted = admitted || !roles || admits(*roles, caller);
    needs_tls = needs_tls && constraint->needs_tls;
  }
  if (!covered) return security_.deny_uncovered_methods ? Decision::forbidden : Decision::allowed;
  if (needs_tls && !is_secure) return Decision::needs_tls;
  if (admitted) return Decision::allowed;
  return caller == nullptr ? Decision::needs_login : Decision::forbidden;
}

bool AccessRules::admits(const std::vector<std::string>& roles, const Caller* caller) const {
  if (caller != nullptr && descriptors::contains(roles, "**")) return true;
  return std::ranges::any_of(roles_of(caller), [&](std::string_view held) {
    return descriptors::contains(roles, held) ||
           (descriptors::contains(roles, "*") && descriptors::contains(security_.roles, held));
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
  return roles;
}

}  // namespace reeve::containers
