// Parses the bytes of one HTTP/1 request at a time. It does no I/O, and is not thread-safe.
//
// Beast's parser does the grammar. This adds the limits, which Beast applies to each call and not to the message, and
// those rules of RFC 9112 that Beast leaves to its user. Storage is reused, so an ordinary request allocates nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/beast/http/basic_parser.hpp>

#include "server/http/body_buffer.hpp"
#include "server/http/limits.hpp"
#include "server/http/message.hpp"

namespace reeve::http {

class RequestReader {
 public:
  enum class Stage : std::uint8_t { idle, head, body, complete, rejected };

  /// These return how much of `input` they used. The rest must be offered again, with whatever follows it.
  /// read_head() also reads a short body if all of it is there and `limits` allow it. read_body() is for the stage
  /// `body`.
  std::size_t read_head(std::string_view input, const Limits& limits);
  std::size_t read_body(std::string_view input, const Limits& limits, std::uint64_t max_body_size);

  Stage stage() const { return stage_; }

  /// True once for a request whose client waits for 100 Continue.
  bool take_expectation() { return std::exchange(expects_continue_, false); }

  /// How much of the body has been read, including what has been taken.
  std::size_t body_size() const { return body_size_; }
  /// Zero for a chunked body.
  std::uint64_t declared_size() const { return declared_size_; }
  BodyBuffer take_body();

  /// Valid from the end of the head until reset().
  const Request& request() const { return request_; }
  const Rejection& rejection() const { return rejection_; }
  bool is_http_1_0() const { return is_http_1_0_; }
  bool is_head() const { return stage_ != Stage::idle && std::string_view{text_}.substr(0, method_size_) == "HEAD"; }

  /// Makes ready for the next request.
  void reset();

  std::size_t memory() const;
  /// Only while `idle`.
  void release_memory();

 private:
  using Error = boost::beast::error_code;
  using Text = boost::beast::string_view;

  class Parser final : public boost::beast::http::basic_parser<true> {
   public:
    explicit Parser(RequestReader& reader);

   private:
    void on_request_impl(boost::beast::http::verb /*verb*/, Text method, Text target, int version,
                         Error& /*error*/) override;
    void on_field_impl(boost::beast::http::field /*field*/, Text name, Text value, Error& /*error*/) override;
    void on_chunk_header_impl(std::uint64_t size, Text extensions, Error& error) override;
    std::size_t on_body_impl(Text piece, Error& /*error*/) override;
    std::size_t on_chunk_body_impl(std::uint64_t /*remain*/, Text piece, Error& error) override;
    void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/, Error& /*error*/) override {}
    void on_header_impl(Error& /*error*/) override {}
    void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, Error& /*error*/) override {}
    void on_finish_impl(Error& /*error*/) override {}

    RequestReader& reader_;
  };

  void end_head(const Parser& parser);
  void lay_out_request();
  void check_framing(const Parser& parser);
  void reject(Rejection rejection);
  void reject(int status, std::string reason) { reject({status, std::move(reason)}); }

  std::optional<Parser> parser_;
  Stage stage_ = Stage::idle;
  bool expects_continue_ = false;
  bool is_http_1_0_ = false;
  std::size_t header_bytes_ = 0;
  std::size_t framing_bytes_ = 0;  // around the chunks of a body
  std::uint64_t max_body_size_ = 0;
  std::uint64_t declared_size_ = 0;

  // Method, target, then each name and value. It moves as it grows, so sizes stand in for views until it is whole.
  std::string text_;
  std::size_t method_size_ = 0;
  std::size_t target_size_ = 0;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> field_sizes_;

  std::vector<Header> headers_;
  std::string path_;
  BodyBuffer body_;
  std::size_t body_size_ = 0;
  Request request_;
  Rejection rejection_;
};

}  // namespace reeve::http
