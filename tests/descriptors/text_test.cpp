#include "descriptors/text.hpp"

#include "descriptors/ip_network.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

TEST(HttpToken, IsOneWordWithoutSeparators) {
  for (const char* token : {"GET", "X-Forwarded-For", "!#$%&'*+-.^_`|~9"}) EXPECT_TRUE(is_http_token(token)) << token;
  for (const char* other : {"", " GET", "GET ", "GET,", ",GET", "GET,PUT", "a:b", "a;b", "caf\xC3\xA9", "a\r\n"}) {
    EXPECT_FALSE(is_http_token(other)) << other;
  }
}

TEST(IpNetworks, ContainTheAddressesUnderTheirPrefix) {
  const auto is_in = [](std::string_view address, std::string_view network) {
    return present(IpNetwork::parse(network)).contains(present(IpNetwork::parse_address(address)));
  };
  EXPECT_TRUE(is_in("10.127.0.1", "10.0.0.0/9"));
  EXPECT_FALSE(is_in("10.128.0.1", "10.0.0.0/9"));
  EXPECT_TRUE(is_in("::ffff:127.0.0.1", "127.0.0.1"));
  EXPECT_FALSE(is_in("127.0.0.2", "127.0.0.1"));
  EXPECT_FALSE(is_in("::1", "0.0.0.0/0"));
  EXPECT_TRUE(is_in("2001:db8::1", "2001:db8::/32"));
}

TEST(IpNetworks, OtherTextIsRefused) {
  for (const char* text : {"", "localhost", "10", "10.0.0", "10.0.0.0/", "10.0.0.0/33", "10.0.0.0/-1", "::1/129"}) {
    EXPECT_FALSE(IpNetwork::parse(text)) << text;
  }
  EXPECT_FALSE(IpNetwork::parse_address("10.0.0.0/8"));
}

}  // namespace
}  // namespace reeve::descriptors
