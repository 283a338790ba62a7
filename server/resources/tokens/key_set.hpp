// Reads the keys in a key file, or in the reply of a JWKS URL. Thread-safe.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/tokens/key.hpp"

namespace reeve::resources {

inline constexpr std::size_t largest_key_set = std::size_t{1} << 20U;  ///< in bytes
inline constexpr std::size_t most_keys_in_set = 100;

struct KeySet {
  std::vector<TokenKey> keys;
  std::vector<std::string> left_out;  ///< for each key that cannot be used, a sentence that says which and why
};

/// `text` is PEM, a JWK, a JWK Set or else a secret. Only keys that fit one of `algorithms` are kept.
///
/// Throws std::runtime_error if the text is malformed or exceeds a limit. No message quotes a key.
KeySet read_key_set(std::string_view text, const std::vector<std::string>& algorithms);

}  // namespace reeve::resources
