#include "server/containers/web/trusted_proxy.hpp"

#include <arpa/inet.h>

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
      address_header_(settings.address_header),
      scheme_header_(settings.scheme_header) {
  for (const std::string& address : settings.addresses) {
    if (const auto network = parse(address)) networks_.push_back(*network);
  }
}

std::optional<TrustedProxy::Network> TrustedProxy::parse(const std::string& text) {
  const std::size_t slash = text.find('/');
  const bool is_v4 = text.find(':') == std::string::npos;
  Network network;
  if (::inet_pton(AF_INET6, ((is_v4 ? "::ffff:" : "") + text.substr(0, slash)).c_str(), network.address.data()) != 1) {
    return std::nullopt;
  }
  if (slash != std::string::npos) network.bits = (is_v4 ? 96 : 0) + std::stoi(text.substr(slash + 1));
  return network;
}

bool TrustedProxy::is_proxy(const std::string& address) const {
  const auto peer = parse(address);
  if (!peer) return false;
  return std::ranges::any_of(networks_, [peer = peer->address](const Network& network) {
    for (unsigned bit = 0; bit < network.bits; ++bit) {
      if (((network.address.at(bit / 8) ^ peer.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
    }
    return true;
  });
}

Origin TrustedProxy::origin_of(const http::Request& request, const http::Peer& peer) const {
  Origin origin{peer.address, peer.is_secure};
  if (!is_proxy(peer.address)) return origin;

  // Each proxy appends its own peer, so the list is true from the right up to the first address that is no proxy's.
  const std::vector<std::string_view> hops = forwarded_items(request, address_header_);
  for (auto hop = hops.rbegin(); hop != hops.rend(); ++hop) {
    const std::string address{without_port(*hop)};
    if (address.find('/') != std::string::npos || !parse(address)) break;
    origin.address = without_port(*hop);
    if (!is_proxy(address)) break;
  }
  if (const auto schemes = forwarded_items(request, scheme_header_); !schemes.empty()) {
    origin.is_secure = http::same_name(schemes.back(), "https");
  }
  return origin;
}

CallerRef TrustedProxy::identify(const http::Request& request, const http::Peer& peer) const {
  // A proxy that adds its header without removing the client's leaves two, and there is no telling which is whose.
  const auto only = [&request](const std::string& name) {
    const auto is_named = [&name](const http::Header& header) { return http::same_name(header.name, name); };
    return std::ranges::count_if(request.headers, is_named) == 1 ? request.header(name).value_or("") : "";
  };
  const std::string_view user = only(user_header_);
  if (user.empty() || user == "anonymous" || !is_proxy(peer.address)) return nullptr;

  Caller caller{std::string{user}, {}};
  for (std::string_view groups = only(groups_header_); !groups.empty();) {
    const std::string_view group = http_text::trim(http_text::take_until(groups, ','));
    if (!group.empty()) caller.groups.emplace_back(group);
  }
  return std::make_shared<const Caller>(std::move(caller));
}

}  // namespace reeve::containers
