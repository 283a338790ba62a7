#include "server/http/internal/websocket/frames.hpp"

#include <array>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "server/http/websocket.hpp"

namespace reeve::http {
namespace {

void append_big_endian(std::string& out, std::uint64_t number, unsigned bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

}  // namespace

std::string websocket_accept(std::string_view key) {
  const std::string text = std::string{key} + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::array<unsigned char, 32> encoded{};
  const int size = EVP_EncodeBlock(encoded.data(), digest.data(), SHA_DIGEST_LENGTH);
  return {encoded.begin(), encoded.begin() + size};
}

// wslay would need a context of 4 KiB to write these few bytes, in every socket or at every send.
std::string frame_header(wslay_opcode opcode, std::size_t payload_size) {
  constexpr unsigned final_fragment = 0x80;
  std::string header(1, static_cast<char>(final_fragment | opcode));
  if (payload_size < 126) {
    append_big_endian(header, payload_size, 1);
  } else {
    const bool fits_two_bytes = payload_size <= UINT16_MAX;
    append_big_endian(header, fits_two_bytes ? 126 : 127, 1);
    append_big_endian(header, payload_size, fits_two_bytes ? 2 : 8);
  }
  return header;
}

bool may_be_sent(std::uint16_t close_code) {
  return (close_code >= 1000 && close_code <= 1003) || (close_code >= 1007 && close_code <= 1014) ||
         (close_code >= 3000 && close_code <= 4999);
}

std::string close_payload(const CloseStatus& status) {
  if (!may_be_sent(status.code)) return {};
  constexpr std::size_t longest_reason = 123;
  std::string_view reason = std::string_view{status.reason}.substr(0, longest_reason);
  while (!is_utf8(reason)) reason.remove_suffix(1);
  std::string payload;
  append_big_endian(payload, status.code, 2);
  return payload.append(reason);
}

}  // namespace reeve::http
