// Keys that are made afresh for each run, in the forms that Reeve reads.
#pragma once

#include <string>

#include <boost/json/object.hpp>
#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "server/resources/tokens/openssl_key.hpp"
#include "server/resources/tokens/signature.hpp"

namespace reeve::resources {

class TestKey {
 public:
  static TestKey rsa(std::size_t bits) { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", bits), ""}; }
  static TestKey on_curve(const char* curve) { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", curve), curve}; }

  /// Making an RSA key is slow, so tests share this one.
  static const TestKey& shared_rsa() {
    static const TestKey key = rsa(2048);
    return key;
  }

  std::string public_pem() const {
    return written([this](BIO* out) { PEM_write_bio_PUBKEY(out, key_.get()); });
  }

  /// With a cipher, it is encrypted under a pass phrase.
  std::string private_pem(const EVP_CIPHER* cipher = nullptr) const {
    std::string phrase = "open sesame";
    return written(
        [&](BIO* out) { PEM_write_bio_PrivateKey(out, key_.get(), cipher, nullptr, 0, nullptr, phrase.data()); });
  }

  boost::json::object jwk(const std::string& id) const {
    if (curve_.empty()) {
      return {{"kty", "RSA"}, {"kid", id}, {"n", number(OSSL_PKEY_PARAM_RSA_N)}, {"e", number(OSSL_PKEY_PARAM_RSA_E)}};
    }
    return {{"kty", "EC"},
            {"kid", id},
            {"crv", curve_},
            {"x", number(OSSL_PKEY_PARAM_EC_PUB_X)},
            {"y", number(OSSL_PKEY_PARAM_EC_PUB_Y)}};
  }

 private:
  TestKey(EVP_PKEY* key, const char* curve) : key_(key), curve_(curve) {}

  template <typename Write>
  static std::string written(const Write& write) {
    const OpensslOwner<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
    write(out.get());
    std::string text(BIO_ctrl_pending(out.get()), '\0');
    BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
    return text;
  }

  std::string number(const char* name) const {
    BIGNUM* found = nullptr;
    EVP_PKEY_get_bn_param(key_.get(), name, &found);
    const OpensslOwner<BIGNUM, BN_free> value{found};
    std::string bytes(BN_num_bytes(found), '\0');
    BN_bn2bin(found, reinterpret_cast<unsigned char*>(bytes.data()));
    return encode_base64url(bytes);
  }

  OpensslKey key_;
  std::string curve_;
};

}  // namespace reeve::resources
