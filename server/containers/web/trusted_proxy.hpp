// A reverse proxy that is trusted to report the user, the client's address and the scheme in headers. Immutable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "descriptors/ip_network.hpp"
#include "descriptors/model/server.hpp"
#include "server/http/message.hpp"
#include "server/support/caller.hpp"

namespace reeve::containers {

/// Where a request comes from. The address lives as long as the exchange.
struct Origin {
  std::string_view address;
  bool is_secure = false;
  bool is_proxied = false;  ///< the connection is the trusted proxy's
};

class TrustedProxy {
 public:
  explicit TrustedProxy(const descriptors::TrustedProxy& settings);

  /// Null unless the request comes from the proxy and names exactly one user.
  CallerRef identify(const http::Request& request, const http::Peer& peer) const;

  /// The client that the proxy's headers name, or the peer itself if the request does not come from the proxy.
  Origin origin_of(const http::Request& request, const http::Peer& peer) const;

 private:
  bool is_proxy(std::string_view address) const;

  std::vector<descriptors::IpNetwork> networks_;
  std::string user_header_;
  std::string groups_header_;
  std::string tenant_header_;
  std::string address_header_;
  std::string scheme_header_;
};

}  // namespace reeve::containers
