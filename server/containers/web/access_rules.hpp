// web.xml's security constraints and roles. Immutable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/model/web.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/support/caller.hpp"

namespace reeve::containers {

class AccessRules {
 public:
  enum class Decision : std::uint8_t { allowed, needs_login, forbidden, needs_tls };

  /// `security` outlives this.
  explicit AccessRules(const descriptors::Security& security);

  /// `path` is what follows the context root. Only the constraints of the best-matching pattern count.
  Decision decide(std::string_view method, std::string_view path, const Caller* caller, bool is_secure) const;

  /// The module's roles that the caller has, with "**" for anyone who has logged in.
  std::vector<std::string_view> roles_of(const Caller* caller) const;
  /// The names for which is_in_role() is true in this servlet: the roles above, after its security-role-refs.
  std::vector<std::string_view> roles_of(const Caller* caller, const descriptors::Servlet& servlet) const;

 private:
  struct Rule {
    const descriptors::SecurityConstraint* constraint;
    const descriptors::WebResourceCollection* collection;
  };

  bool admits(const std::vector<std::string>& roles, const Caller* caller) const;

  const descriptors::Security& security_;
  PatternMap<std::vector<Rule>> rules_;
};

}  // namespace reeve::containers
