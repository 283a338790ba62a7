#include "server/containers/web/trusted_proxy.hpp"

#include <algorithm>

#include <reeve/detail/http_text.hpp>

namespace reeve::containers {
namespace {

/// The items of every header of that name, in order.
std::vector<std::string_view> forwarded_items(const http::Request& request, std::string_view name) {
  std::vector<std::string_view> items;
  for (const http::Header& header : request.headers) {
    if (!http::same_name(header.name, name)) continue;
    for (std::string_view rest = header.value; !rest.empty();) {
      items.push_back(http_text::trim(http_text::take_until(rest, ',')));
    }
  }
  return items;
}

/// Some proxies write "192.0.2.1:4711" or "[2001:db8::1]:4711".
std::string_view without_port(std::string_view address) {
  if (address.starts_with('[')) return address.substr(1, address.find(']') - 1);
  return std::ranges::count(address, ':') == 1 ? address.substr(0, address.find(':')) : address;
}

}  // namespace

TrustedProxy::TrustedProxy(const descriptors::TrustedProxy& settings)
    : user_header_(settings.user_header),
      groups_header_(settings.groups_header),
      tenant_header_(settings.tenant_header),
      address_header_(settings.address_header),
      scheme_header_(settings.scheme_header) {
  for (const std::string& address : settings.addresses) {
    if (const auto network = descriptors::IpNetwork::parse(address)) networks_.push_back(*network);
  }
}

bool TrustedProxy::is_proxy(std::string_view address) const {
  const auto peer = descriptors::IpNetwork::parse_address(address);
  return peer && std::ranges::any_of(networks_, [&peer](const auto& network) { return network.contains(*peer); });
}

Origin TrustedProxy::origin_of(const http::Request& request, const http::Peer& peer) const {
  Origin origin{peer.address, peer.is_secure};
  if (!is_proxy(peer.address)) return origin;
  origin.is_proxied = true;

  // Each proxy appends the address of its own peer. So read from the right, and stop at the first address that is not a
  // trusted proxy's: anything to the left of it came from the client.
  const std::vector<std::string_view> hops = forwarded_items(request, address_header_);
  for (auto hop = hops.rbegin(); hop != hops.rend(); ++hop) {
    const std::string_view address = without_port(*hop);
    if (!descriptors::IpNetwork::parse_address(address)) break;
    origin.address = address;
    if (!is_proxy(address)) break;
  }
  if (const auto schemes = forwarded_items(request, scheme_header_); !schemes.empty()) {
    origin.is_secure = http::same_name(schemes.back(), "https");
  }
  return origin;
}

CallerRef TrustedProxy::identify(const http::Request& request, const http::Peer& peer) const {
  // A repeated header is ignored. It means that the proxy did not remove the client's, and either one could be forged.
  const auto only = [&request](const std::string& name) {
    const auto is_named = [&name](const http::Header& header) { return http::same_name(header.name, name); };
    return std::ranges::count_if(request.headers, is_named) == 1 ? request.header(name).value_or("") : "";
  };
  const std::string_view user = only(user_header_);
  if (user.empty() || user == "anonymous" || !is_proxy(peer.address)) return nullptr;

  Caller caller{std::string{user}, {}, std::string{only(tenant_header_)}};
  for (std::string_view groups = only(groups_header_); !groups.empty();) {
    const std::string_view group = http_text::trim(http_text::take_until(groups, ','));
    if (!group.empty()) caller.groups.emplace_back(group);
  }
  return std::make_shared<const Caller>(std::move(caller));
}

}  // namespace reeve::containers
