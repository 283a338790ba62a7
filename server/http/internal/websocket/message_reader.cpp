#include "server/http/internal/websocket/message_reader.hpp"

#include <new>
#include <utility>

#include <fmt/core.h>

#include "server/http/websocket.hpp"

namespace reeve::http {
namespace {

bool is_control(const wslay_frame_iocb& frame) { return frame.opcode >= WSLAY_CONNECTION_CLOSE; }

}  // namespace

ssize_t MessageReader::supply(std::uint8_t* buffer, std::size_t size, int /*flags*/, void* reader) {
  auto& self = *static_cast<MessageReader*>(reader);
  const std::size_t given = self.input_.copy(reinterpret_cast<char*>(buffer), size);
  self.input_.remove_prefix(given);
  self.bytes_of_open_frame_ += given;
  return static_cast<ssize_t>(given);
}

MessageReader::Result MessageReader::read(std::string_view& input) {
  if (input.empty() && bytes_of_open_frame_ == 0) return Result::needs_input;
  if (!context_) {
    const wslay_frame_callbacks callbacks{.recv_callback = &supply};
    wslay_frame_context* context = nullptr;
    if (wslay_frame_context_init(&context, &callbacks, this) != 0) throw std::bad_alloc{};
    context_.reset(context);
  }

  wslay_frame_iocb frame{};
  input_ = input;
  const ssize_t outcome = wslay_frame_recv(context_.get(), &frame);
  input = input_;
  if (outcome == WSLAY_ERR_WANT_READ) return input.empty() ? Result::needs_input : Result::progress;
  if (outcome < 0) return fail(WSLAY_CODE_PROTOCOL_ERROR, "a frame is malformed");

  if (payload_left_ == 0 && begin_frame(frame) == Result::failed) return Result::failed;
  (is_control(frame) ? control_ : message_).append(reinterpret_cast<const char*>(frame.data), frame.data_length);
  payload_left_ -= frame.data_length;
  return payload_left_ == 0 ? end_frame(frame) : Result::progress;
}

MessageReader::Result MessageReader::begin_frame(const wslay_frame_iocb& frame) {
  payload_left_ = frame.payload_length;
  if (frame.mask == 0) return fail(WSLAY_CODE_PROTOCOL_ERROR, "a frame is not masked");
  if (frame.rsv != 0) return fail(WSLAY_CODE_PROTOCOL_ERROR, "a reserved bit is set");
  if (frame.opcode > (is_control(frame) ? WSLAY_PONG : WSLAY_BINARY_FRAME)) {
    return fail(WSLAY_CODE_PROTOCOL_ERROR, "an opcode is unknown");
  }
  if (is_control(frame)) {
    control_.clear();
    return Result::progress;
  }

  if ((frame.opcode == WSLAY_CONTINUATION_FRAME) != is_in_message()) {
    return fail(WSLAY_CODE_PROTOCOL_ERROR, "a fragment is out of order");
  }
  if (frame.payload_length > max_message_size_ - message_.size()) {
    return fail(WSLAY_CODE_MESSAGE_TOO_BIG, fmt::format("a message is larger than {} bytes", max_message_size_));
  }
  if (!is_in_message()) is_text_ = frame.opcode == WSLAY_TEXT_FRAME;
  stage_ = Stage::in_message;
  return Result::progress;
}

MessageReader::Result MessageReader::end_frame(const wslay_frame_iocb& frame) {
  // wslay takes only the shortest form of a length, so the header is the one that the server would write, and a mask.
  constexpr std::size_t mask_size = 4;
  bytes_of_open_frame_ -=
      frame_header(WSLAY_BINARY_FRAME, frame.payload_length).size() + mask_size + frame.payload_length;

  if (frame.opcode == WSLAY_PING) return Result::ping;
  if (frame.opcode == WSLAY_CONNECTION_CLOSE) return read_close();
  if (frame.opcode == WSLAY_PONG || frame.fin == 0) return Result::progress;
  if (is_text_ && !is_utf8(message_)) return fail(WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, "a text is not UTF-8");
  stage_ = Stage::complete;
  return Result::progress;
}

MessageReader::Result MessageReader::read_close() {
  close_status_ = {WSLAY_CODE_NO_STATUS_RCVD};
  if (control_.empty()) return Result::closed;
  const auto byte = [this](std::size_t index) { return static_cast<unsigned char>(control_[index]); };
  const auto code = static_cast<std::uint16_t>(control_.size() < 2 ? 0 : byte(0) * 256 + byte(1));
  if (!may_be_sent(code)) return fail(WSLAY_CODE_PROTOCOL_ERROR, "a close code is invalid");
  close_status_ = {code, control_.substr(2)};
  if (is_utf8(close_status_.reason)) return Result::closed;
  return fail(WSLAY_CODE_INVALID_FRAME_PAYLOAD_DATA, "a close reason is not UTF-8");
}

MessageReader::Result MessageReader::fail(std::uint16_t code, std::string reason) {
  close_status_ = {code, std::move(reason)};
  take_message();
  return Result::failed;
}

std::string MessageReader::take_message() {
  stage_ = Stage::between_messages;
  return std::exchange(message_, {});
}

void MessageReader::release_memory() {
  if (bytes_of_open_frame_ == 0) context_.reset();
}

}  // namespace reeve::http
