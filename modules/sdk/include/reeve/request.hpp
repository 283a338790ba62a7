#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>
#include <reeve/detail/http_text.hpp>
#include <reeve/session.hpp>

namespace reeve::inline v1 {

/// An HTTP request, read whole before the handler starts. It and its views last until the handler returns.
class Request {
 public:
  using Header = std::pair<std::string_view, std::string_view>;

  Request(wire::Number exchange, wire::Reader& message, const Config& config) : exchange_(exchange), config_(config) {
    for (wire::Text* field : {&method_, &path_, &query_, &context_path_, &servlet_path_, &path_info_, &headers_, &body_,
                              &peer_address_, &roles_}) {
      *field = message.next<wire::Text>();
    }
    is_secure_ = message.next<bool>();
    requested_path_ = message.next<wire::Text>();
  }
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  std::string_view method() const { return method_; }
  /// Decoded and normalised: context_path() + servlet_path() + path_info().
  std::string_view path() const { return path_; }
  /// What the client asked for. It differs from path() in a servlet that is a welcome-file or an error-page.
  std::string_view requested_path() const { return requested_path_.empty() ? path_ : requested_path_; }
  std::string_view context_path() const { return context_path_; }
  std::string_view servlet_path() const { return servlet_path_; }
  std::string_view path_info() const { return path_info_; }
  /// As sent, without the question mark.
  std::string_view query() const { return query_; }
  std::string_view body() const { return body_; }
  /// The client's address. Behind a trusted proxy, this and the next two are as the proxy reports them.
  std::string_view peer_address() const { return peer_address_; }
  bool is_secure() const { return is_secure_; }
  std::string_view scheme() const { return is_secure_ ? "https" : "http"; }

  /// The first header of that name, in any case.
  std::optional<std::string_view> header(std::string_view name) const {
    for (wire::Reader fields{headers_}; !fields.at_end();) {
      const auto [key, value] = fields.next<Header>();
      if (http_text::equal_ignoring_case(key, name)) return value;
    }
    return std::nullopt;
  }

  /// In the order sent.
  std::vector<Header> headers() const {
    std::vector<Header> all;
    for (wire::Reader fields{headers_}; !fields.at_end();) all.push_back(fields.next<Header>());
    return all;
  }

  std::optional<std::string_view> cookie(std::string_view name) const {
    for (const auto& [key, value] : headers()) {
      if (!http_text::equal_ignoring_case(key, "Cookie")) continue;
      if (const auto found = http_text::find_cookie(value, name)) return found;
    }
    return std::nullopt;
  }

  /// The first value of a parameter: from the query, else from a URL-encoded form in the body.
  std::optional<std::string_view> parameter(std::string_view name) { return detail::find_value(parameters(), name); }

  /// Every parameter, decoded, in order. A name may repeat.
  const std::vector<std::pair<std::string, std::string>>& parameters() {
    if (!parameters_read_) {
      parameters_read_ = true;
      read_parameters(query_);
      std::string_view type = header("Content-Type").value_or("");
      type = http_text::trim(http_text::take_until(type, ';'));
      if (http_text::equal_ignoring_case(type, "application/x-www-form-urlencoded")) read_parameters(body_);
    }
    return parameters_;
  }

  std::string_view servlet_name() const { return config_.name(); }
  std::optional<std::string_view> init_parameter(std::string_view name) const { return config_.parameter(name); }

  /// Whether the caller has a role of web.xml. current_caller() says who that is.
  bool is_in_role(std::string_view role) const {
    for (wire::Reader roles{roles_}; !roles.at_end();) {
      if (roles.next<wire::Text>() == role) return true;
    }
    return false;
  }

  /// True once the client has gone or the application is being stopped by force. For the handler's own thread.
  bool cancelled() const { return detail::call_server(REEVE_IS_CANCELLED, exchange_).first<bool>(); }

  Session session() const { return Session{exchange_}; }

 private:
  /// Limits the memory and time that a body such as "a&a&a&..." can cost.
  static constexpr std::size_t max_parameters = 10'000;

  void read_parameters(std::string_view encoded) {
    while (!encoded.empty()) {
      std::string_view pair = http_text::take_until(encoded, '&');
      if (pair.empty()) continue;
      if (parameters_.size() == max_parameters) throw Error{"the request has more than 10,000 parameters"};
      const std::string_view name = http_text::take_until(pair, '=');
      parameters_.emplace_back(http_text::form_decode(name), http_text::form_decode(pair));
    }
  }

  wire::Number exchange_;
  const Config& config_;
  wire::Text method_, path_, query_, context_path_, servlet_path_, path_info_, headers_, body_, peer_address_, roles_;
  wire::Text requested_path_;
  detail::Pairs parameters_;
  bool parameters_read_ = false;
  bool is_secure_ = false;
};

}  // namespace reeve::inline v1
