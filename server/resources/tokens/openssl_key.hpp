// Turns a key that OpenSSL has read into a TokenKey.
#pragma once

#include <memory>

#include <openssl/evp.h>

#include "server/resources/tokens/key.hpp"

namespace reeve::resources {

/// Owns an object of OpenSSL's, and ends it with `free`.
template <auto free>
struct FreeWith {
  void operator()(auto* object) const { free(object); }
};
template <typename Object, auto free>
using OpensslOwner = std::unique_ptr<Object, FreeWith<free>>;

using OpensslKey = OpensslOwner<EVP_PKEY, EVP_PKEY_free>;

/// Throws std::runtime_error if the key is null, is of a kind that no algorithm takes, or is too weak.
TokenKey to_token_key(const OpensslKey& key, bool is_private);

}  // namespace reeve::resources
