#include <string>

#include <gmock/gmock.h>
#include <reeve/testing/cookie_jar.hpp>
#include <reeve/testing/http.hpp>

namespace {

using reeve::testing::CookieJar;
using reeve::testing::detail::parse_response;

TEST(CookieJar, SendsACookieOnlyBelowItsPath) {
  CookieJar jar;
  jar.store("all=1; Path=/");
  jar.store("shop=2; path=/shop; HttpOnly");
  jar.store("here=3", "/shop/cart/add");
  EXPECT_EQ(jar.header_for("/shop/cart/list"), "here=3; shop=2; all=1");
  EXPECT_EQ(jar.header_for("/shop"), "shop=2; all=1");
  EXPECT_EQ(jar.header_for("/shopping"), "all=1");
}

TEST(CookieJar, ReplacesAndExpires) {
  CookieJar jar;
  jar.store("a=1");
  jar.store("a=2; Max-Age=99999999999999999999; Expires=Thu, 01 Jan 1970 00:00:00 GMT");
  EXPECT_EQ(jar.header_for("/"), "a=2");
  jar.store("a=; Max-Age=0");
  jar.store("b=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT");
  EXPECT_EQ(jar.header_for("/"), "");
}

TEST(Response, IsNeverTakenFromAReplyThatBreaksOff) {
  for (const std::string whole : {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
                                  "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                  "2\r\nhe\r\n3\r\nllo\r\n0"}) {
    EXPECT_EQ(parse_response(whole, false).value().body, "hello");
    for (std::size_t size = 0; size < whole.size(); ++size) {
      EXPECT_FALSE(parse_response(whole.substr(0, size), false)) << whole.substr(0, size);
    }
  }
}

}  // namespace
