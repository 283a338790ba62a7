// One key that tokens are checked or signed with, as a plain value.
#pragma once

#include <cstdint>
#include <string>

namespace reeve::resources {

/// Each algorithm takes one kind of key. So a public key can never be used as a secret.
enum class KeyKind : std::uint8_t { secret, rsa, p256, p384, p521 };

struct TokenKey {
  KeyKind kind = KeyKind::secret;
  std::string id;             ///< its `kid`; may be empty
  std::string algorithm;      ///< the only one that it may be used with; empty for any of its kind
  std::string verifying_key;  ///< the secret, or the public key in PEM
  std::string signing_key;    ///< the secret, or the private key in PEM; empty if only the public key is known
};

}  // namespace reeve::resources
