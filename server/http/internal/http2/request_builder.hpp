// Gives the fields of an HTTP/2 request the form that they would have had under HTTP/1.1. It does no I/O, and is not
// thread-safe.
//
// `:authority` becomes the first header, Host. Cookies, which HTTP/2 may send one by one, become one Cookie header.
// Names, which it sends in lower case, get a capital for each word. nghttp2 has already checked each field's grammar.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/http/body_buffer.hpp"
#include "server/http/internal/http2/field_list.hpp"
#include "server/http/message.hpp"

namespace reeve::http {

class RequestBuilder {
 public:
  void add_field(std::string_view name, std::string_view value, std::size_t max_header_size);

  /// After the last field. Returns what is wrong with the request, if anything.
  std::optional<Rejection> end_head();

  void append_body(std::string_view piece);
  void end_body() { has_whole_body_ = true; }
  BodyBuffer take_body();

  /// Valid from end_head() until clear().
  const Request& request() const { return request_; }
  bool expects_continue() const { return expects_continue_; }
  std::optional<std::uint64_t> declared_size() const { return declared_size_; }

  /// How much of the body has been appended, including what has been taken.
  std::uint64_t body_size() const { return body_size_; }
  bool has_whole_body() const { return has_whole_body_; }

  /// Makes ready for another request.
  void clear();

 private:
  std::optional<Rejection> lay_out_headers();

  std::size_t head_size_ = 0;
  std::optional<Rejection> too_large_;
  std::string method_;
  std::string target_;
  std::string authority_;
  std::string cookies_;
  FieldList fields_;

  std::vector<Header> headers_;
  std::string path_;
  bool expects_continue_ = false;
  std::optional<std::uint64_t> declared_size_;

  BodyBuffer body_;
  std::uint64_t body_size_ = 0;
  bool has_whole_body_ = false;
  Request request_;
};

}  // namespace reeve::http
