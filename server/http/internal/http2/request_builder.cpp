#include "server/http/internal/http2/request_builder.hpp"

#include <span>
#include <utility>

#include "server/http/internal/request_head.hpp"

namespace reeve::http {
namespace {

void capitalise_words(std::span<char> name) {
  bool starts_word = true;
  for (char& letter : name) {
    if (starts_word && letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
    starts_word = letter == '-';
  }
}

}  // namespace

void RequestBuilder::add_field(std::string_view name, std::string_view value, std::size_t max_header_size) {
  // The size is that of the text after decompression, with the four bytes that HTTP/1.1 adds to each field.
  head_size_ += name.size() + value.size() + 4;
  if (head_size_ > max_header_size) {
    if (!too_large_) too_large_ = head_too_large(name == ":path" ? 414 : 431, max_header_size);
  } else if (name == ":method") {
    method_ = value;
  } else if (name == ":path") {
    target_ = value;
  } else if (name == ":authority") {
    authority_ = value;
  } else if (name == "cookie") {
    cookies_.append(cookies_.empty() ? "" : "; ").append(value);
  } else if (!name.starts_with(':')) {
    capitalise_words(fields_.add(name, value));
  }
}

std::optional<Rejection> RequestBuilder::end_head() {
  request_.method = method_;
  request_.target = target_;
  request_.protocol = "HTTP/2.0";
  if (too_large_) return too_large_;
  if (auto rejection = lay_out_headers()) return rejection;
  if (auto rejection = resolve_head(request_, headers_, path_, true)) return rejection;
  declared_size_ = declared_length(headers_);
  return std::nullopt;
}

std::optional<Rejection> RequestBuilder::lay_out_headers() {
  std::optional<Rejection> rejection;
  if (!authority_.empty()) headers_.push_back({"Host", authority_});
  fields_.for_each([&](const Header& header) {
    if (header.name == "Host" && !authority_.empty()) {
      if (!same_name(header.value, authority_)) rejection = {400, "the Host header differs from :authority"};
      return;
    }
    if (header.name == "Expect") {
      expects_continue_ = same_name(header.value, "100-continue");
      if (!expects_continue_) rejection = unknown_expectation();
    }
    headers_.push_back(header);
  });
  if (!cookies_.empty()) headers_.push_back({"Cookie", cookies_});
  return rejection;
}

void RequestBuilder::append_body(std::string_view piece) {
  body_.append(piece);
  body_size_ += piece.size();
  request_.body = body_.view();
}

BodyBuffer RequestBuilder::take_body() {
  request_.body = {};
  return std::exchange(body_, {});
}

void RequestBuilder::clear() {
  constexpr std::size_t largest_kept = 2048;
  if (head_size_ > largest_kept) {
    const RequestBuilder freed = std::exchange(*this, {});  // a plain assignment would keep the strings' storage
    return;
  }
  for (std::string* text : {&method_, &target_, &authority_, &cookies_}) text->clear();
  fields_.clear();
  headers_.clear();
  if (std::exchange(body_size_, 0) > 0) body_ = {};
  head_size_ = 0;
  expects_continue_ = has_whole_body_ = false;
  too_large_.reset();
  declared_size_.reset();
  request_ = {};
}

}  // namespace reeve::http
