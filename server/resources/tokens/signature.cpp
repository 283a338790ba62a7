#include "server/resources/tokens/signature.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <jwt/algorithm.hpp>
#include <jwt/base64.hpp>
#include <stdexcept>

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/err.h>

namespace reeve::resources {
namespace {

struct Algorithm {
  std::string_view name;
  KeyKind key_kind;
  std::size_t shortest_secret;
  jwt::sign_func_t sign;
  jwt::verify_func_t verify;  ///< null for an HMAC, which is checked by making it again
};

template <typename Hash>
constexpr Algorithm with_secret(std::string_view name, std::size_t hash_size) {
  return {name, KeyKind::secret, hash_size, jwt::HMACSign<Hash>::sign, nullptr};
}

template <typename Hash>
constexpr Algorithm with_key_pair(std::string_view name, KeyKind kind) {
  return {name, kind, 0, jwt::PEMSign<Hash>::sign, jwt::PEMSign<Hash>::verify};
}

/// Returns null if there is no such algorithm, or the key does not fit it.
const Algorithm* algorithm_for(const TokenKey& key, std::string_view name) {
  static constexpr std::array algorithms{
      with_secret<jwt::algo::HS256>("HS256", 32),
      with_secret<jwt::algo::HS384>("HS384", 48),
      with_secret<jwt::algo::HS512>("HS512", 64),
      with_key_pair<jwt::algo::RS256>("RS256", KeyKind::rsa),
      with_key_pair<jwt::algo::RS384>("RS384", KeyKind::rsa),
      with_key_pair<jwt::algo::RS512>("RS512", KeyKind::rsa),
      with_key_pair<jwt::algo::ES256>("ES256", KeyKind::p256),
      with_key_pair<jwt::algo::ES384>("ES384", KeyKind::p384),
      with_key_pair<jwt::algo::ES512>("ES512", KeyKind::p521),
  };
  const auto* found = std::ranges::find(algorithms, name, &Algorithm::name);
  const bool fits = found != algorithms.end() && found->key_kind == key.kind &&
                    key.verifying_key.size() >= found->shortest_secret &&
                    (key.algorithm.empty() || key.algorithm == name);
  return fits ? found : nullptr;
}

bool is_base64url_digit(char c) {
  return (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
}

}  // namespace

bool key_fits(const TokenKey& key, std::string_view algorithm) { return algorithm_for(key, algorithm) != nullptr; }

bool signature_matches(const TokenKey& key, std::string_view algorithm, std::string_view text,
                       std::string_view signature) {
  const Algorithm* found = algorithm_for(key, algorithm);
  const auto bytes = decode_base64url(signature);
  if (found == nullptr || !bytes || bytes->empty()) return false;
  bool matches = false;
  if (found->verify != nullptr) {
    const auto [is_valid, error] = found->verify(key.verifying_key, text, signature);
    matches = is_valid && !error;
  } else {
    const auto [expected, error] = found->sign(key.verifying_key, text);
    matches = !error && expected.size() == bytes->size() &&
              CRYPTO_memcmp(expected.data(), bytes->data(), expected.size()) == 0;
  }
  // An error left in this thread's queue would be taken for that of the next TLS write that the thread makes.
  ERR_clear_error();
  return matches;
}

std::string sign_text(const TokenKey& key, std::string_view algorithm, std::string_view text) {
  if (const Algorithm* found = algorithm_for(key, algorithm); found != nullptr && !key.signing_key.empty()) {
    const auto [signature, error] = found->sign(key.signing_key, text);
    ERR_clear_error();
    if (!error) return encode_base64url(signature);
  }
  throw std::runtime_error{fmt::format("the key cannot sign with {}", algorithm)};
}

std::string encode_base64url(std::string_view bytes) {
  std::string text = jwt::base64_encode(bytes.data(), bytes.size());
  text.resize(jwt::base64_uri_encode(text.data(), text.size()));
  return text;
}

std::optional<std::string> decode_base64url(std::string_view text) {
  // cpp-jwt does not check its input, and uses each byte as an index.
  if (text.size() % 4 == 1 || !std::ranges::all_of(text, is_base64url_digit)) return std::nullopt;
  std::string bytes = jwt::base64_uri_decode(text.data(), text.size());
  if (encode_base64url(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace reeve::resources
