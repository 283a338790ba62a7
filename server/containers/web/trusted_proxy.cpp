#include "server/containers/web/trusted_proxy.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include <reeve/detail/http_text.hpp>

namespace reeve::containers {

TrustedProxy::TrustedProxy(const descriptors::TrustedProxy& settings)
    : user_header_(settings.user_header), groups_header_(settings.groups_header) {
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
