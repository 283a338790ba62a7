#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <reeve/detail/boundary.hpp>
#include <reeve/detail/http_text.hpp>
#include <reeve/detail/reply_builder.hpp>
#include <reeve/event_stream.hpp>
#include <reeve/reply.hpp>

namespace reeve::inline v1 {

/// The reply: 200 and `text/plain; charset=utf-8` unless told otherwise. It is sent when the handler returns, and a
/// slow client then holds no thread. A header that could break the reply's framing turns the reply into a 500.
class Response : public detail::ReplyBuilder {
 public:
  explicit Response(wire::Number exchange) : exchange_(exchange) {}
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;

  void write(std::string_view bytes) {
    if (is_handed_over_) throw Error{why_fixed_};
    body_.append(bytes);
    if (streaming_ && body_.size() >= streaming_buffer) flush();
  }

  /// Sends the status, the headers and what has been written, and streams from here on. Blocks while the client is
  /// far behind, and throws ClientGone when it has gone. For the handler's own thread.
  void flush() {
    detail::call_server(REEVE_STREAM, exchange_, status_, headers_, body_);
    streaming_ = true;
    why_fixed_ = "the status and headers have been sent: set them before flush()";
    headers_.clear();
    body_.clear();
  }

  /// Replaces the body. After next(), that also removes the headers which described the handler's body.
  void set_body(std::string body) {
    ReplyBuilder::set_body(std::move(body));
    if (!std::exchange(has_handlers_body_, false)) return;
    for (const char* name : {"Content-Encoding", "Content-Range", "ETag"}) remove_header(name);
    if (status_ == 206) status_ = 200;  // the new body is no range of the old one
  }

  /// For a filter, after next(): whether the handler has already sent the head. Changes to it then have no effect.
  bool is_sent() const { return streaming_; }

  /// Makes a file the body. The server opens it now, so the handler may then remove it, and sends it once the handler
  /// has returned, with ranges and validators. If there is no such file, the request is answered with a 404.
  void send_file(const std::filesystem::path& path) {
    require_unsent();
    try {
      detail::call_server(REEVE_SEND_FILE, exchange_, std::filesystem::absolute(path).native());
    } catch (const NotFound&) {
      throw HttpError{404, "there is no such file"};
    }
    body_.clear();
    has_file_ = true;
  }

  /// Lets the handler return without answering. What has been set and written so far moves to the result. After
  /// `timeout`, by default that of weblogic.xml's async-descriptor, the client gets a 504.
  Reply defer() { return defer_for(wire::no_timeout); }

  template <typename Rep, typename Period>
  Reply defer(std::chrono::duration<Rep, Period> timeout) {
    const std::chrono::nanoseconds span = detail::to_timeout(timeout);
    return defer_for(span == wire::no_timeout ? std::chrono::years{100} : span);
  }

  /// Makes the reply a stream of server-sent events, with the headers that have been set so far.
  EventStream event_stream() {
    require_unsent();
    const auto answer = detail::call_server(REEVE_OPEN_EVENT_STREAM, exchange_, status_, headers_);
    auto [handle, last_event_id] = answer.reader().read<wire::Number, std::string>();
    hand_over("the reply is an event stream: use what event_stream() returned");
    streaming_ = true;
    return {detail::Resource{handle}, std::move(last_event_id)};
  }

  // The rest is for the SDK.

  /// The answer to REEVE_SERVE.
  void pack_into(std::string& answer) const {
    answer.reserve(body_.size() + 128);
    wire::append(answer, status_, headers_, body_);
  }

  /// Makes the reply that of `error`, and keeps the headers that do not describe the body. Throws if it is too late.
  void replace_with(const HttpError& error) {
    if (has_file_ || is_handed_over_) streaming_ = !detail::call_server(REEVE_WITHDRAW_REPLY, exchange_).first<bool>();
    if (streaming_) throw Error{error.what()};
    why_fixed_ = nullptr;
    status_ = error.status();
    set_body(error.what());
    remove_header("Content-Encoding");
    set_content_type(error.content_type());
  }

  /// Runs the rest of the chain. Its reply replaces this one, which keeps the headers that the other lacks.
  void run_next(const detail::Pairs& attributes) {
    require_unsent();
    const auto answer = detail::call_server(REEVE_NEXT, exchange_, headers_, attributes);
    std::tie(status_, headers_, body_, streaming_) = answer.reader().read<int, detail::Pairs, std::string, bool>();
    has_handlers_body_ = true;
  }

  /// For a filter that is failing.
  void keep_headers() const { detail::call_server(REEVE_KEEP_HEADERS, exchange_, headers_); }

 private:
  static constexpr std::size_t streaming_buffer = std::size_t{32} * 1024;

  Reply defer_for(std::chrono::nanoseconds timeout) {
    require_unsent();
    const detail::Resource handle{detail::call_server(REEVE_DEFER, exchange_, timeout).first<wire::Number>()};
    Reply reply{handle, *this};
    hand_over("the reply has been deferred: use what defer() returned");
    return reply;
  }

  void hand_over(const char* reason) {
    static_cast<ReplyBuilder&>(*this) = {};
    why_fixed_ = reason;
    is_handed_over_ = true;
  }

  wire::Number exchange_;
  bool streaming_ = false;
  bool is_handed_over_ = false;
  bool has_file_ = false;
  bool has_handlers_body_ = false;
};

}  // namespace reeve::inline v1
