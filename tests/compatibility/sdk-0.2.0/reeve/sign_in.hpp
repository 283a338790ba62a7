// For an application that keeps its own users: password hashes, and bearer tokens that the server then checks.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

/// A salted hash to store in place of the password. It is slow on purpose, so do not hold a database lease meanwhile.
/// Throws Error if the password has a NUL byte or more than 511 bytes.
inline std::string hash_password(std::string_view password) {
  return detail::call_server(REEVE_HASH_PASSWORD, password).first<std::string>();
}

/// For a user who does not exist, pass an empty hash. The answer is then false and takes just as long, so that its
/// timing does not reveal who has an account. Throws Error unless the hash is empty, yescrypt or bcrypt.
inline bool password_matches(std::string_view password, std::string_view hash) {
  return detail::call_server(REEVE_CHECK_PASSWORD, password, hash).first<bool>();
}

/// A token that makes its bearer `caller` in this module, whose weblogic.xml must have <bearer-tokens>. Without a
/// lifetime it has that element's. Throws Error if the module has no key that can sign.
inline std::string issue_token(const Caller& caller, std::optional<std::chrono::seconds> lifetime = std::nullopt) {
  const auto seconds = lifetime.value_or(std::chrono::seconds{}).count();
  return detail::call_server(REEVE_ISSUE_TOKEN, caller.user, caller.groups, caller.tenant, lifetime.has_value(),
                             seconds)
      .first<std::string>();
}

}  // namespace reeve::inline v1
