#include "tests/server/http/http2_client.hpp"

#include <algorithm>
#include <stdexcept>

namespace reeve::http {
namespace {

constexpr std::size_t largest_frame = 16384;

/// A string of HPACK without Huffman coding (RFC 7541, 5.2).
std::string literal(const std::string& text) {
  if (text.size() < 127) return big_endian(text.size(), 1) + text;
  std::string length = "\x7f";
  std::size_t rest = text.size() - 127;
  for (; rest >= 128; rest /= 128) length += big_endian(128 + rest % 128, 1);
  return length + big_endian(rest, 1) + text;
}

}  // namespace

Fields request_fields(std::string method, std::string path, const Fields& more) {
  Fields fields{
      {":method", std::move(method)}, {":scheme", "http"}, {":authority", "test"}, {":path", std::move(path)}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

std::string http2_frame(int type, int flags, std::size_t stream, std::string_view payload) {
  return (big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) + big_endian(stream, 4))
      .append(payload);
}

std::string head_frames(std::size_t stream, const Fields& fields, bool ends_request) {
  std::string block;
  for (const auto& [name, value] : fields) block += '\0' + literal(name) + literal(value);
  std::string frames;
  for (std::size_t at = 0; at < block.size(); at += largest_frame) {
    int flags = at + largest_frame >= block.size() ? NGHTTP2_FLAG_END_HEADERS : NGHTTP2_FLAG_NONE;
    if (at == 0 && ends_request) flags |= NGHTTP2_FLAG_END_STREAM;
    frames +=
        http2_frame(at == 0 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, flags, stream, block.substr(at, largest_frame));
  }
  return frames;
}

std::string reset_frame(std::size_t stream) {
  return http2_frame(NGHTTP2_RST_STREAM, 0, stream, big_endian(NGHTTP2_CANCEL, 4));
}

Http2Client::Http2Client(std::uint16_t port, std::size_t window) : wire(port) {
  nghttp2_hd_inflater* inflater = nullptr;
  EXPECT_EQ(nghttp2_hd_inflate_new(&inflater), 0);
  inflater_.reset(inflater);
  wire.send(
      NGHTTP2_CLIENT_MAGIC +
      http2_frame(NGHTTP2_SETTINGS, 0, 0, big_endian(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, 2) + big_endian(window, 4)) +
      http2_frame(NGHTTP2_WINDOW_UPDATE, 0, 0, big_endian(1 << 30, 4)));
}

std::size_t Http2Client::ask(const Fields& fields, bool ends_request) {
  wire.send(head_frames(next_stream, fields, ends_request));
  return std::exchange(next_stream, next_stream + 2);
}

void Http2Client::send_body(std::size_t stream, std::string_view body, bool ends_request) {
  do {
    read_until([&] { return body.empty() || streams[stream].window > 0; });
    const std::string_view piece = body.substr(0, std::min(streams[stream].window, largest_frame));
    body.remove_prefix(piece.size());
    streams[stream].window -= piece.size();
    wire.send(http2_frame(NGHTTP2_DATA, body.empty() && ends_request ? NGHTTP2_FLAG_END_STREAM : 0, stream, piece));
  } while (!body.empty());
}

void Http2Client::read_until(const std::function<bool()>& holds) {
  while (!holds()) read_frame();
}

const Http2Client::Received& Http2Client::outcome(std::size_t stream) {
  const Received& received = streams[stream];
  read_until([&] { return received.has_ended || received.reset_code; });
  return received;
}

// The answer to a ping overtakes other frames, so it takes a second one to be sure of them.
void Http2Client::ping() {
  for (int round = 0; round < 2; ++round) {
    wire.send(http2_frame(NGHTTP2_PING, 0, 0, "12345678"));
    read_until([this, wanted = pongs_ + 1] { return pongs_ == wanted; });
  }
}

void Http2Client::read_frame() {
  const std::size_t size = wire.read_number(3);
  const std::size_t type = wire.read_number(1);
  const std::size_t flags = wire.read_number(1);
  Received& stream = streams[wire.read_number(4)];
  if (type == NGHTTP2_RST_STREAM) {
    stream.reset_code = wire.read_number(4);
  } else if (type == NGHTTP2_WINDOW_UPDATE) {
    stream.window += wire.read_number(4);
  } else if (type == NGHTTP2_GOAWAY) {
    go_aways.push_back({wire.read_number(4), wire.read_number(4)});
    wire.read_exactly(size - 8);
  } else if (type == NGHTTP2_HEADERS || type == NGHTTP2_CONTINUATION) {
    read_fields(stream, wire.read_exactly(size), (flags & NGHTTP2_FLAG_END_HEADERS) != 0);
  } else if (type == NGHTTP2_DATA) {
    stream.body += wire.read_exactly(size);
  } else {
    wire.read_exactly(size);
    if (type == NGHTTP2_PING) ++pongs_;
  }
  if (type <= NGHTTP2_HEADERS && (flags & NGHTTP2_FLAG_END_STREAM) != 0) stream.has_ended = true;
}

void Http2Client::read_fields(Received& stream, std::string_view block, bool is_last) {
  for (int flags = NGHTTP2_HD_INFLATE_EMIT; (flags & NGHTTP2_HD_INFLATE_EMIT) != 0;) {
    nghttp2_nv field{};
    const ssize_t used =
        nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags, reinterpret_cast<const std::uint8_t*>(block.data()),
                               block.size(), is_last ? 1 : 0);
    if (used < 0) throw std::runtime_error{"the server's fields cannot be decompressed"};
    block.remove_prefix(used);
    if ((flags & NGHTTP2_HD_INFLATE_EMIT) == 0) break;
    const std::string name(field.name, field.name + field.namelen);
    const std::string value(field.value, field.value + field.valuelen);
    if (name == ":status") {
      stream.statuses.push_back(std::stoi(value));
    } else if (name != "date") {
      stream.fields.emplace_back(name, value);
    }
  }
  if (is_last) nghttp2_hd_inflate_end_headers(inflater_.get());
}

}  // namespace reeve::http
