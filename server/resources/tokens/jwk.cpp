#include "server/resources/tokens/jwk.hpp"

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>

#include <fmt/core.h>
#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/param_build.h>

#include "server/resources/tokens/json_member.hpp"
#include "server/resources/tokens/openssl_key.hpp"
#include "server/resources/tokens/signature.hpp"

namespace reeve::resources {
namespace {

using BigNumber = OpensslOwner<BIGNUM, BN_free>;
using ParameterBuilder = OpensslOwner<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free>;

std::string bytes_in(const boost::json::object& jwk, std::string_view name) {
  // The standard forbids padding, but some servers send it.
  const std::string_view text = json_text(jwk, name);
  const auto bytes = decode_base64url(text.substr(0, text.find_last_not_of('=') + 1));
  if (!bytes || bytes->empty()) throw std::runtime_error{fmt::format("its '{}' is missing or is not base64url", name)};
  return *bytes;
}

BigNumber number_in(const boost::json::object& jwk, std::string_view name) {
  const std::string bytes = bytes_in(jwk, name);
  BigNumber number{
      BN_bin2bn(reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()), nullptr)};
  if (!number) throw std::bad_alloc{};
  return number;
}

ParameterBuilder new_builder() {
  ParameterBuilder builder{OSSL_PARAM_BLD_new()};
  if (!builder) throw std::bad_alloc{};
  return builder;
}

/// OpenSSL refuses parameters that are incomplete, and a point that is not on its curve.
TokenKey public_key_from(const char* type, const ParameterBuilder& builder) {
  const OpensslOwner<OSSL_PARAM, OSSL_PARAM_free> parameters{OSSL_PARAM_BLD_to_param(builder.get())};
  const OpensslOwner<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context{EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr)};
  EVP_PKEY* key = nullptr;
  if (parameters && context && EVP_PKEY_fromdata_init(context.get()) == 1) {
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get());
  }
  return to_token_key(OpensslKey{key}, false);
}

TokenKey read_rsa_key(const boost::json::object& jwk) {
  const BigNumber modulus = number_in(jwk, "n");
  const BigNumber exponent = number_in(jwk, "e");
  // With an exponent of 1, anyone could sign.
  if (BN_is_odd(exponent.get()) != 1 || BN_is_one(exponent.get()) == 1 || BN_num_bits(exponent.get()) > 64) {
    throw std::runtime_error{"its 'e' is not a usable exponent"};
  }
  const ParameterBuilder builder = new_builder();
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  return public_key_from("RSA", builder);
}

TokenKey read_elliptic_key(const boost::json::object& jwk) {
  const std::string_view curve = json_text(jwk, "crv");
  const std::size_t size = curve == "P-256" ? 32 : curve == "P-384" ? 48 : curve == "P-521" ? 66 : 0;
  if (size == 0) throw std::runtime_error{"its 'crv' is not P-256, P-384 or P-521"};
  // Some libraries drop a coordinate's leading zeros.
  const auto coordinate = [&](std::string_view name) {
    const std::string bytes = bytes_in(jwk, name);
    return std::string(size - std::min(size, bytes.size()), '\0') + bytes;
  };
  const std::string uncompressed_point = '\x04' + coordinate("x") + coordinate("y");
  const ParameterBuilder builder = new_builder();
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.data(), curve.size());
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, uncompressed_point.data(),
                                   uncompressed_point.size());
  return public_key_from("EC", builder);
}

TokenKey read_key_material(const boost::json::object& jwk) {
  const std::string_view type = json_text(jwk, "kty");
  if (type == "RSA") return read_rsa_key(jwk);
  if (type == "EC") return read_elliptic_key(jwk);
  if (type != "oct") throw std::runtime_error{"its 'kty' is not RSA, EC or oct"};
  const std::string secret = bytes_in(jwk, "k");
  return {.kind = KeyKind::secret, .verifying_key = secret, .signing_key = secret};
}

bool is_for_signatures(const boost::json::object& jwk) {
  if (jwk.contains("use") && json_text(jwk, "use") != "sig") return false;
  const boost::json::value* operations = jwk.if_contains("key_ops");
  const auto is_verify = [](const boost::json::value& operation) { return json_text(&operation) == "verify"; };
  return operations == nullptr || (operations->is_array() && std::ranges::any_of(operations->get_array(), is_verify));
}

}  // namespace

TokenKey read_jwk(const boost::json::object& jwk) {
  if (!is_for_signatures(jwk)) throw std::runtime_error{"its 'use' or 'key_ops' says that it is not for signatures"};
  TokenKey key = read_key_material(jwk);
  key.id = json_text(jwk, "kid");
  key.algorithm = json_text(jwk, "alg");
  return key;
}

}  // namespace reeve::resources
