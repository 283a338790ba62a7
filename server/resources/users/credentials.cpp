#include "server/resources/users/credentials.hpp"

#include <strings.h>

#include <stdexcept>

#include <openssl/crypto.h>
#include <openssl/evp.h>

#include "server/support/base64.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

const unsigned char* as_octets(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

}  // namespace

std::optional<Credentials> parse_basic_credentials(std::string_view authorization) {
  constexpr std::string_view scheme = "Basic ";
  if (authorization.size() <= scheme.size() || ::strncasecmp(authorization.data(), "Basic ", scheme.size()) != 0) {
    return std::nullopt;
  }
  const std::string decoded = decode_base64(authorization.substr(scheme.size())).value_or("");
  const auto colon = decoded.find(':');
  if (colon == std::string::npos) return std::nullopt;
  return Credentials{decoded.substr(0, colon), decoded.substr(colon + 1)};
}

bool Fingerprint::operator==(const Fingerprint& other) const {
  return CRYPTO_memcmp(bytes.data(), other.bytes.data(), bytes.size()) == 0;
}

Fingerprinter::Fingerprinter() {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac{EVP_MAC_fetch(nullptr, "SIPHASH", nullptr), EVP_MAC_free};
  const std::shared_ptr<EVP_MAC_CTX> context{mac ? EVP_MAC_CTX_new(mac.get()) : nullptr, EVP_MAC_CTX_free};
  const std::string key = random_bytes(16);
  if (!context || EVP_MAC_init(context.get(), as_octets(key), key.size(), nullptr) != 1) {
    throw std::runtime_error{"OpenSSL does not provide SipHash"};
  }
  keyed_ = context;
}

Fingerprint Fingerprinter::operator()(std::string_view user, std::string_view password) const {
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context{EVP_MAC_CTX_dup(keyed_.get()),
                                                                          EVP_MAC_CTX_free};
  const auto add = [&](std::string_view text) { return EVP_MAC_update(context.get(), as_octets(text), text.size()); };
  Fingerprint fingerprint;
  std::size_t size = 0;
  if (!context || add(std::to_string(user.size()) + ':') != 1 || add(user) != 1 || add(password) != 1 ||
      EVP_MAC_final(context.get(), fingerprint.bytes.data(), &size, fingerprint.bytes.size()) != 1) {
    throw std::runtime_error{"OpenSSL failed to compute SipHash"};
  }
  return fingerprint;
}

}  // namespace reeve::resources
