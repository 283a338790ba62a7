// A client of HTTP/2 that sends exactly the frames it is given, and gives no window that it is not told to.
#pragma once

#include <nghttp2/nghttp2.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/server/http/harness.hpp"

namespace reeve::http {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// The pseudo-headers of a request, followed by `more`.
Fields request_fields(std::string method, std::string path, const Fields& more = {});

std::string http2_frame(int type, int flags, std::size_t stream, std::string_view payload = {});
std::string head_frames(std::size_t stream, const Fields& fields, bool ends_request = true);
std::string reset_frame(std::size_t stream);

class Http2Client {
 public:
  /// What has come on one stream.
  struct Received {
    std::vector<int> statuses;
    Fields fields;
    std::string body;
    bool has_ended = false;
    std::optional<std::size_t> reset_code;
    std::size_t window = NGHTTP2_INITIAL_WINDOW_SIZE;  ///< how much more the client may send
  };

  struct GoAway {
    std::size_t last_stream = 0;
    std::size_t code = 0;
    bool operator==(const GoAway&) const = default;
  };

  /// Each stream starts with `window`. The connection's own window is no obstacle.
  explicit Http2Client(std::uint16_t port, std::size_t window = NGHTTP2_MAX_WINDOW_SIZE);

  /// Opens the next stream, and returns its id.
  std::size_t ask(const Fields& fields, bool ends_request = true);
  std::size_t get(std::string path) { return ask(request_fields("GET", std::move(path))); }
  /// Sends within the stream's window.
  void send_body(std::size_t stream, std::string_view body, bool ends_request = true);

  void read_until(const std::function<bool()>& holds);
  /// Reads until the stream has ended or is reset.
  const Received& outcome(std::size_t stream);
  /// Returns when the server has handled all that was sent before, and has answered what it could at once.
  void ping();

  WireClient wire;
  std::size_t next_stream = 1;
  std::map<std::size_t, Received> streams;
  std::vector<GoAway> go_aways;

 private:
  void read_frame();
  void read_fields(Received& stream, std::string_view block, bool is_last);

  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_{nullptr, &nghttp2_hd_inflate_del};
  std::size_t pongs_ = 0;
};

}  // namespace reeve::http
