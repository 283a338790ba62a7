// The input is read as all that a server sent to the test kit, and as a Set-Cookie header.
#include <reeve/testing/cookie_jar.hpp>
#include <reeve/testing/http.hpp>

#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {

void check(std::string_view input) {
  if (const auto response = testing::detail::parse_response(input, false)) {
    require(response->status >= 200 && response->body.size() <= input.size(), "a reply is final, and is in the input");
  }
  const std::string sized = "HTTP/1.1 200 OK\r\nContent-Length: " + std::to_string(input.size()) + "\r\n\r\n";
  require(testing::detail::parse_response(sized + std::string{input}, false).value().body == input, "a body is kept");

  testing::CookieJar jar;
  jar.store(input, "/a/b");
  jar.store(input, "/a/b");
  require(jar.header_for("/a/b").find(';') == std::string::npos, "a cookie replaces itself, and loses its attributes");
}

}  // namespace reeve::fuzz
