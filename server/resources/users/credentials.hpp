#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_mac_ctx_st;

namespace reeve::resources {

struct Credentials {
  std::string user;
  std::string password;
};

/// Reads the value of an Authorization header. Empty for another scheme, or a malformed value.
std::optional<Credentials> parse_basic_credentials(std::string_view authorization);

/// A keyed digest of a name and a password, from which neither can be recovered.
struct Fingerprint {
  std::array<unsigned char, 16> bytes{};

  /// Compares in constant time.
  bool operator==(const Fingerprint& other) const;
  bool operator<(const Fingerprint& other) const { return bytes < other.bytes; }
};

/// SipHash under a random key that never leaves this object. Thread-safe.
class Fingerprinter {
 public:
  Fingerprinter();
  Fingerprint operator()(std::string_view user, std::string_view password) const;

 private:
  std::shared_ptr<const evp_mac_ctx_st> keyed_;
};

}  // namespace reeve::resources
