// Checks and writes JSON Web Tokens (RFC 7519). Pure functions: the keys and the time are arguments.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

#include "descriptors/model/tokens.hpp"
#include "server/resources/tokens/key_set.hpp"
#include "server/support/caller.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

inline constexpr std::size_t longest_token = 16384;
inline constexpr std::size_t longest_claim = 1024;  ///< of a user, a group or a tenant

struct CheckedToken {
  CallerRef caller;  ///< null unless the token is valid
  WallTime valid_until;
  std::string_view fault;         ///< fixed text, fit for a quoted string in a header
  bool may_need_new_key = false;  ///< a key that is newer than the set could have signed it
};

/// `rules` must have an issuer and an audience. No claim is read before the signature has been checked.
CheckedToken check_token(std::string_view token, const descriptors::BearerTokens& rules, const KeySet& keys,
                         WallTime now);

/// Signs with the first key that can sign. Throws std::runtime_error if there is none, or if check_token() would refuse
/// the token.
std::string write_token(const Caller& caller, std::chrono::seconds lifetime, const descriptors::BearerTokens& rules,
                        const KeySet& keys, WallTime now);

}  // namespace reeve::resources
