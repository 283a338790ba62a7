#include "server/resources/users/password.hpp"

#include <crypt.h>

#include <algorithm>
#include <array>
#include <memory>

#include <fmt/core.h>
#include <openssl/crypto.h>

#include "server/support/errors.hpp"

namespace reeve::resources {
namespace {

/// Empty if libxcrypt refuses.
std::string run_crypt(const std::string& password, const char* setting) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* hash = crypt_rn(password.c_str(), setting, scratch.get(), sizeof(crypt_data));
  return hash != nullptr ? hash : "";
}

// A hash looks like $method$cost$salt$digest; some methods have one field more or less. Its shape is the text before
// the salt, together with the lengths of the salt and the digest.
std::string shape_of(std::string_view hash) {
  const auto last = hash.rfind('$');
  const auto before = last == 0 || last == std::string_view::npos ? 0 : hash.rfind('$', last - 1);
  return fmt::format("{} {} {}", hash.substr(0, before), last, hash.size());
}

}  // namespace

bool is_hashable(std::string_view password) {
  return password.size() < CRYPT_MAX_PASSPHRASE_SIZE && password.find('\0') == std::string_view::npos;
}

std::string hash_password(const std::string& password) {
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  if (crypt_gensalt_rn(nullptr, 0, nullptr, 0, setting.data(), setting.size()) == nullptr) {
    throw_errno("cannot make a salt");
  }
  std::string hash = run_crypt(password, setting.data());
  if (hash.empty()) throw_errno("cannot hash the password");
  return hash;
}

bool password_matches(const std::string& password, const std::string& hash) {
  const std::string computed = run_crypt(password, hash.c_str());
  return !computed.empty() && computed.size() == hash.size() &&
         CRYPTO_memcmp(computed.data(), hash.data(), hash.size()) == 0;
}

bool has_bounded_cost(std::string_view hash) {
  // The parameters of yescrypt are those that crypt_gensalt() writes for the costs 1 to 7.
  static constexpr std::array<std::string_view, 7> yescrypt{"$y$j75$", "$y$j85$", "$y$j7T$", "$y$j8T$",
                                                            "$y$j9T$", "$y$jAT$", "$y$jBT$"};
  static constexpr std::array<std::string_view, 3> bcrypt{"$2a$", "$2b$", "$2y$"};
  const auto is_prefix = [hash](std::string_view prefix) { return hash.starts_with(prefix); };
  return std::ranges::any_of(yescrypt, is_prefix) ||
         (std::ranges::any_of(bcrypt, is_prefix) && hash.substr(4, 2) <= "14");
}

bool HashChecker::is_verifiable(const std::string& hash) {
  const int method = crypt_checksalt(hash.c_str());
  if (method != CRYPT_SALT_OK && method != CRYPT_SALT_METHOD_LEGACY) return false;
  std::string shape = shape_of(hash);
  if (good_shapes_.contains(shape)) return true;
  // crypt_checksalt() reads only the front. A hash that was cut short, or a plain password, is found out by its length.
  if (run_crypt("probe", hash.c_str()).size() != hash.size()) return false;
  good_shapes_.insert(std::move(shape));
  return true;
}

}  // namespace reeve::resources
