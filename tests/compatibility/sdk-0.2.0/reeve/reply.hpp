#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include <reeve/detail/boundary.hpp>
#include <reeve/detail/reply_builder.hpp>

namespace reeve::inline v1 {

/// A reply that is finished after its handler has returned; Response::defer() gives it. Any thread may finish it, one
/// at a time. If it is destroyed without end(), with every copy of it, the client gets a 500.
class Reply : public detail::ReplyBuilder {
 public:
  Reply() = default;
  Reply(detail::Resource handle, detail::ReplyBuilder so_far)
      : ReplyBuilder{std::move(so_far)}, handle_(std::move(handle)) {}

  void write(std::string_view bytes) { body_.append(bytes); }

  /// Sends the status, the headers and the body, and does not wait for the client. Does nothing if the request has been
  /// answered already, as after its timeout.
  void end(std::string_view last_bytes = {}) {
    write(last_bytes);
    if (const auto handle = std::exchange(handle_, std::nullopt)) handle->call(REEVE_REPLY, status_, headers_, body_);
  }

  /// True once nobody waits for it: the client has gone, the time is up, or it has been ended.
  bool cancelled() const { return !handle_ || handle_->call(REEVE_IS_CANCELLED).first<bool>(); }

 private:
  std::optional<detail::Resource> handle_;
};

}  // namespace reeve::inline v1
