#include "server/http/internal/http1/request_reader.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "server/http/internal/request_head.hpp"

namespace reeve::http {

namespace {

using ParseError = boost::beast::http::error;

/// Whether `input` holds a whole first line that has no version. Beast would wait for more of it.
bool lacks_version(std::string_view input) {
  const std::size_t end = input.find('\n');
  return end != std::string_view::npos && input.substr(0, end).find(" HTTP/1.") == std::string_view::npos;
}

}  // namespace

RequestReader::Parser::Parser(RequestReader& reader) : reader_(reader) {
  header_limit(std::numeric_limits<std::uint32_t>::max());
  body_limit(boost::none);
}

void RequestReader::Parser::on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target, int version,
                                            Error& /*error*/) {
  reader_.text_.append(method).append(target);
  reader_.method_size_ = method.size();
  reader_.target_size_ = target.size();
  reader_.is_http_1_0_ = version == 10;
  reader_.request_.protocol = version == 10 ? "HTTP/1.0" : "HTTP/1.1";
}

void RequestReader::Parser::on_field_impl(boost::beast::http::field /*field*/, Text name, Text value,
                                          Error& /*error*/) {
  if (reader_.stage_ != Stage::head) return;  // a trailer must not pass for a header that a proxy has vetted
  reader_.text_.append(name).append(value);
  reader_.field_sizes_.emplace_back(static_cast<std::uint32_t>(name.size()), static_cast<std::uint32_t>(value.size()));
}

void RequestReader::Parser::on_chunk_header_impl(std::uint64_t size, Text extensions, Error& error) {
  // Beast lets a bare line feed through in a quoted extension, where a proxy may have seen the line end.
  if (!is_valid_header_value(extensions)) error = ParseError::bad_chunk_extension;
  if (size > reader_.max_body_size_ - reader_.body_size_) error = ParseError::body_limit;
}

std::size_t RequestReader::Parser::on_body_impl(Text piece, Error& /*error*/) {
  reader_.body_.append(piece);
  reader_.body_size_ += piece.size();
  return piece.size();
}

std::size_t RequestReader::Parser::on_chunk_body_impl(std::uint64_t /*remain*/, Text piece, Error& error) {
  return on_body_impl(piece, error);
}

std::size_t RequestReader::read_head(std::string_view input, const Limits& limits) {
  std::size_t skipped = 0;
  if (!parser_) {
    // Some clients follow a body with an empty line (RFC 9112, 2.2).
    skipped = input.find_first_not_of("\r\n");
    if (skipped == std::string_view::npos) return input.size();
    input.remove_prefix(skipped);
    parser_.emplace(*this);
    stage_ = Stage::head;
  }

  const std::size_t room = limits.max_header_size - std::min(header_bytes_, limits.max_header_size);
  Error error;
  std::size_t used = parser_->put(boost::asio::buffer(input.data(), std::min(input.size(), room)), error);
  header_bytes_ += used;
  if (!error) {
    end_head(*parser_);
    if (stage_ == Stage::body && !parser_->chunked() &&
        declared_size_ <= std::min({input.size() - used, BodyBuffer::small_size, limits.max_body_size})) {
      used += read_body(input.substr(used), limits, limits.max_body_size);
    }
  } else if (error != ParseError::need_more) {
    reject(400, error.message());
  } else if (method_size_ == 0 && lacks_version(input.substr(0, room))) {
    reject(400, "the first line does not end with a version of HTTP");
  } else if (input.size() >= room) {
    const bool in_first_line = method_size_ == 0 && input.substr(0, room).find('\n') == std::string_view::npos;
    reject(head_too_large(in_first_line ? 414 : 431, limits.max_header_size));
  }
  return skipped + used;
}

void RequestReader::end_head(const Parser& parser) {
  stage_ = Stage::body;
  lay_out_request();
  declared_size_ = parser.content_length().value_or(0);
  // Beast's own answer also takes Proxy-Connection for this header.
  request_.wants_close = lists_token(headers_, "Connection", "close") ||
                         (is_http_1_0_ && !lists_token(headers_, "Connection", "keep-alive"));
  check_framing(parser);
  if (auto rejection = resolve_head(request_, headers_, path_, !is_http_1_0_)) {
    reject(std::move(*rejection));
  }
}

std::size_t RequestReader::read_body(std::string_view input, const Limits& limits, std::uint64_t max_body_size) {
  max_body_size_ = max_body_size;
  Parser& parser = *parser_;
  std::size_t used = 0;
  Error error;
  std::size_t longest_framing = 0;
  while (!parser.is_done() && !error && used < input.size()) {
    const std::size_t body_before = body_size_;
    const std::size_t step = parser.put(boost::asio::buffer(input.substr(used)), error);
    const std::size_t framing = step - (body_size_ - body_before);
    used += step;
    framing_bytes_ += framing;
    longest_framing = std::max(longest_framing, framing);
  }
  if (error == ParseError::need_more) longest_framing = std::max(longest_framing, input.size() - used);

  // Without a limit on the sum, a body of one byte for each long extension might never end (RFC 9112, 7.1.1).
  constexpr std::size_t framing_for_each_byte = 16;
  if (error == ParseError::body_limit || body_size_ > max_body_size) {
    reject(body_too_large(max_body_size));
  } else if (error && error != ParseError::need_more) {
    reject(400, error.message());
  } else if (longest_framing > limits.max_header_size) {
    reject(431, fmt::format("a chunk's header or the trailer is larger than {} bytes", limits.max_header_size));
  } else if (framing_bytes_ > limits.max_header_size + framing_for_each_byte * body_size_) {
    reject(431, "the chunks' headers are far larger than the body");
  } else if (parser.is_done()) {
    stage_ = Stage::complete;
  }
  request_.body = body_.view();
  return used;
}

BodyBuffer RequestReader::take_body() {
  request_.body = {};
  return std::exchange(body_, {});
}

void RequestReader::lay_out_request() {
  auto take = [rest = std::string_view{text_}](std::size_t size) mutable {
    return std::exchange(rest, rest.substr(size)).substr(0, size);
  };
  request_.method = take(method_size_);
  request_.target = take(target_size_);
  for (const auto& [name, value] : field_sizes_) headers_.push_back({take(name), take(value)});
}

void RequestReader::check_framing(const Parser& parser) {
  for (const auto& [name, value] : headers_) {
    if (same_name(name, "Transfer-Encoding")) {
      // Beast would take an unknown coding for no body at all, and the body for the next request.
      if (is_http_1_0_) reject(400, "HTTP/1.0 has no Transfer-Encoding");
      if (!parser.chunked()) reject(400, "Transfer-Encoding does not end with chunked");
      if (!same_name(value, "chunked")) reject(501, "the only transfer coding supported is chunked");
    } else if (same_name(name, "Expect") && !is_http_1_0_) {
      expects_continue_ = same_name(value, "100-continue");
      if (!expects_continue_) reject(unknown_expectation());
    }
  }
}

// If there are several reasons, the client is told the first.
void RequestReader::reject(Rejection rejection) {
  if (std::exchange(stage_, Stage::rejected) != Stage::rejected) rejection_ = std::move(rejection);
}

void RequestReader::reset() {
  parser_.reset();
  stage_ = Stage::idle;
  expects_continue_ = is_http_1_0_ = false;
  declared_size_ = header_bytes_ = framing_bytes_ = method_size_ = target_size_ = 0;
  text_.clear();
  field_sizes_.clear();
  headers_.clear();
  if (std::exchange(body_size_, 0) > 0) body_ = {};
  request_ = {};
}

std::size_t RequestReader::memory() const {
  return text_.capacity() + path_.capacity() + headers_.capacity() * sizeof(Header) +
         field_sizes_.capacity() * sizeof(field_sizes_[0]);
}

void RequestReader::release_memory() {
  path_.clear();
  for (std::string* text : {&text_, &path_}) text->shrink_to_fit();
  headers_.shrink_to_fit();
  field_sizes_.shrink_to_fit();
}

}  // namespace reeve::http
