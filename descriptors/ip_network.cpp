#include "descriptors/ip_network.hpp"

#include <arpa/inet.h>

#include <charconv>
#include <string>

namespace reeve::descriptors {
namespace {

bool is_written_as_ipv4(std::string_view text) { return text.find(':') == std::string_view::npos; }

}  // namespace

std::optional<IpNetwork> IpNetwork::parse_address(std::string_view text) {
  // After the prefix below, a lone number such as "10" would pass as IPv6.
  if (text.find_first_of(".:") == std::string_view::npos) return std::nullopt;
  const std::string ipv6 = (is_written_as_ipv4(text) ? "::ffff:" : "") + std::string{text};
  IpNetwork address;
  if (::inet_pton(AF_INET6, ipv6.c_str(), address.bytes_.data()) != 1) return std::nullopt;
  return address;
}

std::optional<IpNetwork> IpNetwork::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  auto network = parse_address(text.substr(0, slash));
  if (!network || slash == std::string_view::npos) return network;

  const unsigned address_length = is_written_as_ipv4(text) ? 32 : 128;
  unsigned length = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + slash + 1, end, length);
  if (error != std::errc{} || stop != end || length > address_length) return std::nullopt;
  network->prefix_length_ -= address_length - length;
  return network;
}

bool IpNetwork::contains(const IpNetwork& address) const {
  for (unsigned bit = 0; bit < prefix_length_; ++bit) {
    if (((bytes_.at(bit / 8) ^ address.bytes_.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

}  // namespace reeve::descriptors
