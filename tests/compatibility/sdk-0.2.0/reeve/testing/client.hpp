// One user of the application under test, with that user's cookies, headers and identity. Not thread-safe: give each
// thread a client of its own.
#pragma once

#include <cctype>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/http_text.hpp>
#include <reeve/testing/cookie_jar.hpp>
#include <reeve/testing/http.hpp>
#include <reeve/testing/server_process.hpp>

namespace reeve::testing {

/// A part of a multipart form: a file if it has a file name, and otherwise a field.
struct FormPart {
  std::string name;
  std::string content;
  std::string file_name{};
  std::string content_type{};
};

namespace detail {

/// A server that has started, and how to reach it.
struct Server {
  explicit Server(const Environment& variables) : process(variables) {}

  ServerProcess process;
  std::chrono::milliseconds timeout{};
  std::uint16_t port = 0;
  std::string context_root;
  std::string domain;
  // The server trusts the test as it would a proxy that has checked the caller.
  std::string user_header;
  std::string groups_header;
  std::string tenant_header;
};

}  // namespace detail

/// Paths start at the application's context root, and may have a query. Every request throws Error if no whole reply
/// comes, and any status is returned.
class Client {
 public:
  explicit Client(std::shared_ptr<detail::Server> server) : server_(std::move(server)) {}

  Response get(std::string_view path, const Headers& headers = {}) { return request("GET", path, {}, headers); }
  Response head(std::string_view path, const Headers& headers = {}) { return request("HEAD", path, {}, headers); }
  Response del(std::string_view path, const Headers& headers = {}) { return request("DELETE", path, {}, headers); }
  Response options(std::string_view path, const Headers& headers = {}) { return request("OPTIONS", path, {}, headers); }

  Response post(std::string_view path, std::string_view body = {}, const Headers& headers = {}) {
    return request("POST", path, body, headers);
  }
  Response put(std::string_view path, std::string_view body = {}, const Headers& headers = {}) {
    return request("PUT", path, body, headers);
  }
  Response patch(std::string_view path, std::string_view body = {}, const Headers& headers = {}) {
    return request("PATCH", path, body, headers);
  }

  Response request(std::string_view method, std::string_view path, std::string_view body = {},
                   const Headers& headers = {}) {
    if (!path.starts_with('/')) throw Error{"a path starts with a slash, and '" + std::string{path} + "' does not"};
    return request_from_root(method, server_->context_root + std::string{path}, body, headers);
  }

  /// Posts the fields as a browser posts a form.
  Response post_form(std::string_view path, const std::vector<std::pair<std::string, std::string>>& fields) {
    const auto encode = [](std::string_view text) {
      return detail::percent_encode(text, [](unsigned char byte) { return byte < 0x80 && std::isalnum(byte) != 0; });
    };
    std::string body;
    for (const auto& [name, value] : fields) body += (body.empty() ? "" : "&") + encode(name) + "=" + encode(value);
    return post(path, body, {{"Content-Type", "application/x-www-form-urlencoded"}});
  }

  /// Posts the parts as a browser posts a form that has a file.
  Response post_multipart(std::string_view path, const std::vector<FormPart>& parts) {
    const auto quoted = [](std::string_view text) {
      return '"' + detail::percent_encode(text, [](unsigned char byte) { return byte >= ' ' && byte != '"'; }) + '"';
    };
    const std::string boundary = "reeve-test-6f1d0c8a52e94b37";
    std::string body;
    for (const FormPart& part : parts) {
      body += "--" + boundary + "\r\nContent-Disposition: form-data; name=" + quoted(part.name);
      if (!part.file_name.empty()) body += "; filename=" + quoted(part.file_name);
      if (!part.content_type.empty()) body += "\r\nContent-Type: " + part.content_type;
      body += "\r\n\r\n" + part.content + "\r\n";
    }
    return post(path, body + "--" + boundary + "--\r\n",
                {{"Content-Type", "multipart/form-data; boundary=" + boundary}});
  }

  /// Gets the page that a reply's Location names. That must be an absolute path, or a URL of this server.
  Response follow(const Response& response) {
    std::string location = response.header("Location");
    if (location.starts_with(origin() + "/")) location.erase(0, origin().size());
    if (!location.starts_with('/') || location.starts_with("//")) {
      throw Error{"the reply's Location, '" + location + "', is no path on this server"};
    }
    return request_from_root("GET", location.substr(0, location.find('#')), {}, {});
  }

  /// Sends the header from now on, unless a request gives one of that name. An empty value removes it.
  void set_header(std::string_view name, std::string_view value) {
    std::erase_if(headers_, [name](const auto& header) { return http_text::equal_ignoring_case(header.first, name); });
    if (!value.empty()) headers_.emplace_back(name, value);
  }

  /// From now on the requests are this caller's, as if a password, a token or the authenticator had proven it.
  void act_as(std::string_view user, const std::vector<std::string>& groups = {}, std::string_view tenant = {}) {
    std::string list;
    for (const std::string& group : groups) {
      if (group.find(',') != std::string::npos) throw Error{"act_as() takes no group whose name has a comma"};
      list += (list.empty() ? "" : ",") + group;
    }
    set_header(server_->user_header, user);
    set_header(server_->groups_header, list);
    set_header(server_->tenant_header, tenant);
  }
  void act_anonymously() { act_as(""); }

  CookieJar& cookies() { return cookies_; }

  /// For a client of your own, such as one that speaks WebSocket.
  std::string url(std::string_view path = "/") const { return origin() + server_->context_root + std::string{path}; }

 protected:
  const std::shared_ptr<detail::Server>& server() const { return server_; }

 private:
  std::string host() const { return "127.0.0.1:" + std::to_string(server_->port); }
  std::string origin() const { return "http://" + host(); }

  Response request_from_root(std::string_view method, std::string_view written, std::string_view body,
                             Headers headers) {
    const std::string target =
        detail::percent_encode(written, [](unsigned char byte) { return byte > ' ' && byte < 0x7F; });
    const std::string path = target.substr(0, target.find('?'));
    const auto add_unless_given = [&headers](std::string_view name, std::string_view value) {
      if (!value.empty() && find_header(headers, name) == nullptr) headers.emplace_back(name, value);
    };
    for (const auto& [name, value] : headers_) add_unless_given(name, value);
    add_unless_given("Host", host());
    add_unless_given("Cookie", cookies_.header_for(path));
    if (!body.empty() || method.starts_with('P')) add_unless_given("Content-Length", std::to_string(body.size()));

    std::string text = std::string{method} + " " + target + " HTTP/1.1\r\nConnection: close\r\n";
    for (const auto& [name, value] : headers) {
      if ((name + value).find_first_of("\r\n") != std::string::npos) throw Error{"a header cannot hold a line break"};
      text += name + ": " + value + "\r\n";
    }
    const std::string received = detail::exchange_bytes(server_->port, text + "\r\n", body, server_->timeout);
    std::optional<Response> response = detail::parse_response(received, method == "HEAD");
    if (!response) {
      server_->process.ask(channel::Command::read_log);  // if the server has crashed, this throws with its stack
      throw Error{std::string{method} + " " + target + ": the server closed the connection before the reply's end"};
    }
    for (const auto& [name, value] : response->headers) {
      if (http_text::equal_ignoring_case(name, "Set-Cookie")) cookies_.store(value, path);
    }
    return std::move(*response);
  }

  std::shared_ptr<detail::Server> server_;
  Headers headers_;
  CookieJar cookies_;
};

}  // namespace reeve::testing
