// Password hashes, by libxcrypt. Thread-safe. Hashing is slow on purpose.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace reeve::resources {

/// False for what libxcrypt would cut short or refuse: a NUL byte, or 512 bytes and more.
bool is_hashable(std::string_view password);

/// By libxcrypt's preferred method, with a fresh salt.
std::string hash_password(const std::string& password);

bool password_matches(const std::string& password, const std::string& hash);

/// Tells whether hashes are whole and of a method that libxcrypt has. It computes one hash for each shape that it
/// meets, not one for each user.
class HashChecker {
 public:
  bool is_verifiable(const std::string& hash);

 private:
  std::set<std::string> good_shapes_;
};

}  // namespace reeve::resources
