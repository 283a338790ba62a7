#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <reeve/context.hpp>
#include <reeve/detail/body.hpp>
#include <reeve/detail/boundary.hpp>
#include <reeve/detail/http_text.hpp>
#include <reeve/detail/parameters.hpp>
#include <reeve/part.hpp>
#include <reeve/session.hpp>

namespace reeve::inline v1 {

/// An HTTP request. All of it has arrived before the handler starts. It and its views last until the handler returns.
class Request {
 public:
  using Header = std::pair<std::string_view, std::string_view>;

  Request(wire::Number exchange, wire::Reader& message, const Config& config) : exchange_(exchange), config_(config) {
    wire::Text body;
    for (wire::Text* field : {&method_, &path_, &query_, &context_path_, &servlet_path_, &path_info_, &headers_, &body,
                              &peer_address_, &roles_}) {
      *field = message.next<wire::Text>();
    }
    is_secure_ = message.next<bool>();
    requested_path_ = message.next<wire::Text>();
    body_ = {exchange, body, message.next<std::uint64_t>()};
    largest_file_ = message.next<std::uint64_t>() - 1;  // 0, for no limit, becomes the largest number
    path_parameters_ = message.next<wire::Text>();
    attributes_ = message.next<detail::Pairs>();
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

  /// The decoded segment that stands where the route's path has `{name}`. "*" gives what its wildcard matched. With a
  /// type T, such as int, a value that is not of that type is answered with a 400.
  template <typename T = std::string_view>
  T path_parameter(std::string_view name) const {
    for (wire::Reader fields{path_parameters_}; !fields.at_end();) {
      const auto [key, value] = fields.next<Header>();
      if (key == name) return detail::convert_parameter<T>(name, value);
    }
    throw Error{"the route's path has no {" + std::string{name} + "}"};
  }

  /// The first value of a parameter: from the query, else from a form in the body.
  std::optional<std::string_view> parameter(std::string_view name) const {
    return detail::find_value(parameters(), name);
  }

  /// The same as a number, bool or string. If it is missing or not of that type, the request is answered with a 400.
  template <typename T>
  T parameter(std::string_view name) const {
    const auto text = parameter(name);
    if (!text) detail::reject_parameter(name, "is missing");
    return detail::convert_parameter<T>(name, *text);
  }

  template <typename T>
  T parameter_or(std::string_view name, T fallback) const {
    return parameter(name) ? parameter<T>(name) : std::move(fallback);
  }
  std::string parameter_or(std::string_view name, const char* fallback) const {
    return parameter_or<std::string>(name, fallback);
  }

  /// Every parameter, decoded, in order. A name may repeat.
  const std::vector<std::pair<std::string, std::string>>& parameters() const { return form().parameters; }

  /// The files of a multipart/form-data body, in order. Its other fields are parameters.
  const std::vector<Part>& parts() const { return form().parts; }

  /// The first file of that field. If there is none, the request is answered with a 400.
  const Part& part(std::string_view name) const {
    for (const Part& each : parts()) {
      if (each.name() == name) return each;
    }
    detail::reject_parameter(name, "must be a file");
  }

  /// The whole body, in memory. For one that may be large, use read().
  std::string_view body() const {
    if (body_.is_included()) return body_.included();
    if (fetched_body_.empty()) fetched_body_ = body_.slice(0, body_.size());
    return fetched_body_;
  }
  std::uint64_t body_size() const { return body_.size(); }

  /// Reads the next bytes of the body, and returns how many; 0 at the end. For the handler's own thread.
  std::size_t read(std::span<char> buffer) {
    const std::size_t count = body_.read_at(read_position_, buffer);
    read_position_ += count;
    return count;
  }

  /// A value that a filter has passed on to later filters and the handler.
  std::optional<std::string_view> attribute(std::string_view name) const {
    return detail::find_value(attributes_, name);
  }
  void set_attribute(std::string_view name, std::string_view value) { detail::set_value(attributes_, name, value); }
  const std::vector<std::pair<std::string, std::string>>& attributes() const { return attributes_; }

  /// The same as current_caller().
  std::optional<Caller> caller() const { return current_caller(); }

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

  /// For the SDK.
  wire::Number exchange() const { return exchange_; }

 private:
  /// Limits the memory and time that a body such as "a&a&a&..." can cost.
  static constexpr std::size_t max_parameters = 10'000;
  /// Fields are held in memory, so they have a limit of their own where the body may be larger.
  static constexpr std::uint64_t max_field_bytes = std::uint64_t{16} << 20U;

  struct Form {
    detail::Pairs parameters;
    std::vector<Part> parts;
  };

  const Form& form() const {
    if (form_) return *form_;
    Form form;
    read_parameters(query_, form);
    const std::string_view whole_type = header("Content-Type").value_or("");
    const std::string_view type = http_text::trim(whole_type.substr(0, whole_type.find(';')));
    if (http_text::equal_ignoring_case(type, "application/x-www-form-urlencoded")) {
      if (!body_.is_included()) limit_fields(body_.size());
      read_parameters(body(), form);
    } else if (http_text::equal_ignoring_case(type, "multipart/form-data") && body_.size() > 0) {
      read_parts(whole_type, form);
    }
    return form_.emplace(std::move(form));
  }

  static void limit_fields(std::uint64_t bytes) {
    if (bytes > max_field_bytes) throw HttpError{413, "the form's fields are larger than 16 MiB"};
  }

  static void read_parameters(std::string_view encoded, Form& form) {
    while (!encoded.empty()) {
      std::string_view pair = http_text::take_until(encoded, '&');
      if (pair.empty()) continue;
      if (form.parameters.size() == max_parameters) throw HttpError{413, "the request has more than 10,000 parameters"};
      const std::string_view name = http_text::take_until(pair, '=');
      form.parameters.emplace_back(http_text::form_decode(name), http_text::form_decode(pair));
    }
  }

  void read_parts(std::string_view content_type, Form& form) const {
    std::uint64_t field_bytes = 0;
    for (detail::multipart::Entry& entry : detail::multipart::read_entries(body_, content_type)) {
      if (!entry.filename) {
        limit_fields(field_bytes += entry.size);
        form.parameters.emplace_back(entry.name, body_.slice(entry.offset, entry.size));
      } else if (entry.size > largest_file_) {
        throw HttpError{413, "a file of the form is larger than " + std::to_string(largest_file_) + " bytes"};
      } else if (entry.size > 0 || !entry.filename->empty()) {  // a browser sends an empty part if no file was chosen
        form.parts.emplace_back(body_, std::move(entry));
      }
    }
  }

  wire::Number exchange_;
  const Config& config_;
  wire::Text method_, path_, query_, context_path_, servlet_path_, path_info_, headers_, peer_address_, roles_;
  wire::Text requested_path_, path_parameters_;
  bool is_secure_ = false;
  detail::Body body_;
  std::uint64_t read_position_ = 0;
  std::uint64_t largest_file_ = 0;
  detail::Pairs attributes_;
  mutable std::string fetched_body_;
  mutable std::optional<Form> form_;
};

}  // namespace reeve::inline v1
