#include "server/resources/tokens/openssl_key.hpp"

#include <array>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fmt/core.h>
#include <openssl/bio.h>
#include <openssl/pem.h>

namespace reeve::resources {
namespace {

KeyKind kind_of_key(const EVP_PKEY* key) {
  if (EVP_PKEY_is_a(key, "RSA") == 1) {
    const int bits = EVP_PKEY_get_bits(key);
    if (bits >= 2048 && bits <= 8192) return KeyKind::rsa;
    throw std::runtime_error{fmt::format("it has {} bits, and an RSA key must have from 2048 to 8192", bits)};
  }
  std::array<char, 64> group{};
  EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr);
  const std::string_view curve = group.data();
  if (curve == "prime256v1") return KeyKind::p256;
  if (curve == "secp384r1") return KeyKind::p384;
  if (curve == "secp521r1") return KeyKind::p521;
  throw std::runtime_error{"it is neither an RSA key nor one on the curve P-256, P-384 or P-521"};
}

std::string pem_of(const EVP_PKEY* key, bool with_private_part) {
  const OpensslOwner<BIO, BIO_free> memory{BIO_new(BIO_s_mem())};
  const bool is_written =
      memory && (with_private_part ? PEM_write_bio_PrivateKey(memory.get(), key, nullptr, nullptr, 0, nullptr, nullptr)
                                   : PEM_write_bio_PUBKEY(memory.get(), key)) == 1;
  if (!is_written) throw std::runtime_error{"OpenSSL cannot encode it"};
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

}  // namespace

TokenKey to_token_key(const OpensslKey& key, bool is_private) {
  if (!key) throw std::runtime_error{"it is damaged"};
  return {.kind = kind_of_key(key.get()),
          .verifying_key = pem_of(key.get(), false),
          .signing_key = is_private ? pem_of(key.get(), true) : ""};
}

}  // namespace reeve::resources
