// An IPv4 or IPv6 address, or a network in CIDR notation such as 10.0.0.0/8. A plain value.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace reeve::descriptors {

class IpNetwork {
 public:
  // Takes an address with or without "/prefix". Returns none for any other text.
  static std::optional<IpNetwork> parse(std::string_view text);
  // Takes only an address.
  static std::optional<IpNetwork> parse_address(std::string_view text);

  bool contains(const IpNetwork& address) const;

 private:
  std::array<std::uint8_t, 16> bytes_{};  // an IPv4 address is held in its IPv6 form, ::ffff:a.b.c.d
  unsigned prefix_length_ = 128;
};

}  // namespace reeve::descriptors
