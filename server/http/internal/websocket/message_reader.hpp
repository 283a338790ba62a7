// Turns a WebSocket client's bytes into messages. It does no I/O, and is not thread-safe.
//
// wslay parses and unmasks the frames. This joins fragments and applies the rules about them. wslay's own layer for
// that cannot pause between messages, and takes a frame's whole declared size from the heap before any of it has
// arrived.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "server/http/internal/websocket/frames.hpp"

namespace reeve::http {

class MessageReader {
 public:
  enum class Result : std::uint8_t {
    needs_input,
    progress,  ///< it has read a part of something, a pong, or the end of a message
    ping,      ///< control_payload() is to be sent back
    closed,    ///< the client has closed, with close_status()
    failed,    ///< the client has broken the rule that close_status() names
  };

  explicit MessageReader(std::size_t max_message_size) : max_message_size_(max_message_size) {}
  MessageReader(const MessageReader&) = delete;
  MessageReader& operator=(const MessageReader&) = delete;

  /// Reads at most 4 KiB of one frame, and removes what it has used from `input`. Not while has_message(), nor after
  /// `closed` or `failed`. Throws std::bad_alloc.
  Result read(std::string_view& input);

  /// From the first bytes of a message until it is taken.
  bool is_in_message() const { return stage_ != Stage::between_messages; }
  bool has_message() const { return stage_ == Stage::complete; }
  bool is_text() const { return is_text_; }
  std::size_t message_size() const { return message_.size(); }
  std::string take_message();

  std::string_view control_payload() const { return control_; }
  const CloseStatus& close_status() const { return close_status_; }

  /// Frees wslay's context, unless that holds a part of a frame.
  void release_memory();

 private:
  enum class Stage : std::uint8_t { between_messages, in_message, complete };

  static ssize_t supply(std::uint8_t* buffer, std::size_t size, int flags, void* reader);

  /// Checks a frame's header. Returns `progress` or `failed`.
  Result begin_frame(const wslay_frame_iocb& frame);
  Result end_frame(const wslay_frame_iocb& frame);
  Result read_close();
  Result fail(std::uint16_t code, std::string reason);

  const std::size_t max_message_size_;
  std::unique_ptr<wslay_frame_context, void (*)(wslay_frame_context*)> context_{nullptr, &wslay_frame_context_free};
  std::string_view input_;                 ///< during read()
  std::uint64_t bytes_of_open_frame_ = 0;  ///< bytes that wslay has been given, without those of frames that have ended
  std::uint64_t payload_left_ = 0;         ///< of the present frame; zero between frames

  Stage stage_ = Stage::between_messages;
  bool is_text_ = false;
  std::string message_;
  std::string control_;
  CloseStatus close_status_;
};

}  // namespace reeve::http
