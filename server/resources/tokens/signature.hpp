// Makes and checks the signatures of tokens (RFC 7515 and 7518), through cpp-jwt and OpenSSL. Thread-safe.
//
// Only cpp-jwt's signing classes are used. Its jwt::decode() lets the token choose how a key is used, and compares an
// HMAC in a time that depends on the bytes. libjwt 1.10 refuses the access tokens of RFC 9068, whose type is at+jwt.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/resources/tokens/key.hpp"

namespace reeve::resources {

/// Whether `key` may be used with `algorithm`, such as "RS256". A secret must be as long as the algorithm's hash.
bool key_fits(const TokenKey& key, std::string_view algorithm);

/// `signature` is in base64url, as a token has it. False also if the key does not fit.
bool signature_matches(const TokenKey& key, std::string_view algorithm, std::string_view text,
                       std::string_view signature);

/// Returns the signature in base64url. Throws std::runtime_error.
std::string sign_text(const TokenKey& key, std::string_view algorithm, std::string_view text);

/// Without padding.
std::string encode_base64url(std::string_view bytes);

/// Takes only what encode_base64url() writes, so that no token has a second spelling.
std::optional<std::string> decode_base64url(std::string_view text);

}  // namespace reeve::resources
