// Password hashes, by libxcrypt. Thread-safe. Hashing is slow on purpose.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace reeve::resources {

/// False for what libxcrypt would cut short or refuse: a NUL byte, or 512 bytes and more.
bool is_hashable(std::string_view password);

/// Uses libxcrypt's preferred method and a fresh salt.
std::string hash_password(const std::string& password);

bool password_matches(const std::string& password, const std::string& hash);

/// True for yescrypt up to cost 7, which takes 64 MiB, and for bcrypt up to cost 14. A hash names its own cost, so
/// checking a password against any other could take any amount of memory or time.
bool has_bounded_cost(std::string_view hash);

/// Tells whether a hash is complete and uses a method that libxcrypt has. Finding that out means computing a hash, so
/// the answer is remembered for all hashes that have the same method, cost and length.
class HashChecker {
 public:
  bool is_verifiable(const std::string& hash);

 private:
  std::set<std::string> good_shapes_;
};

}  // namespace reeve::resources
