// A proxy whose word on who is calling, from where and how, is taken. Immutable.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/model/server.hpp"
#include "server/http/message.hpp"
#include "server/support/caller.hpp"

namespace reeve::containers {

/// Where a request comes from. The address lives as long as the exchange.
struct Origin {
  std::string_view address;
  bool is_secure = false;
};

class TrustedProxy {
 public:
  explicit TrustedProxy(const descriptors::TrustedProxy& settings);

  /// Null unless the request comes from the proxy and names exactly one user.
  CallerRef identify(const http::Request& request, const http::Peer& peer) const;

  /// The peer itself, unless that is the proxy and names a client.
  Origin origin_of(const http::Request& request, const http::Peer& peer) const;

 private:
  /// IPv4 addresses are held in their IPv6 form.
  struct Network {
    std::array<std::uint8_t, 16> address{};
    unsigned bits = 128;
  };

  static std::optional<Network> parse(const std::string& text);
  bool is_proxy(const std::string& address) const;

  std::vector<Network> networks_;
  std::string user_header_;
  std::string groups_header_;
  std::string address_header_;
  std::string scheme_header_;
};

}  // namespace reeve::containers
