#include "server/containers/web/download.hpp"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "server/containers/web/compression.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/files.hpp"

namespace reeve::containers {
namespace {

/// Up to this size, copying a file costs less than sending it with a system call of its own.
constexpr std::size_t largest_copied_file = std::size_t{16} << 10;
/// Up to this size, a filter sees the file as the body, and a slow client does not keep the version loaded.
constexpr std::size_t largest_whole_file = std::size_t{256} << 10;
/// The next piece is read only when the last has gone, so a slow client holds one at most.
constexpr std::size_t piece_size = std::size_t{64} << 10;
/// When the socket is full, this much is queued, so that `when_sent` is called once the socket is writable again.
constexpr std::size_t piece_for_full_socket = std::size_t{4} << 10;
constexpr std::size_t bytes_in_one_task = std::size_t{2} << 20;

std::string read_piece(const UniqueFd& file, FileRange range, std::size_t most) {
  std::string piece(std::min<std::uint64_t>(range.size, most), '\0');
  read_exactly(file, range.offset, piece);
  return piece;
}

/// It begins in the request's own task. The request was admitted once, so the later tasks run under the application's
/// work manager that refuses nothing.
class Download final : public Continuation, public std::enable_shared_from_this<Download> {
 public:
  Download(OpenFile file, FileRange range)
      : file_(std::move(file)), range_(range), is_short_(range.size <= largest_whole_file) {}

  void begin(WebRequest& request) noexcept override { send_some(request); }

  void take_over(std::shared_ptr<WebRequest> request) noexcept override {
    request_ = std::move(request);
    go_on();
  }

 private:
  void go_on() {
    if (result_) return request_->finish_after(*result_);
    request_->exchange().when_sent(0, [self = shared_from_this()] {
      const auto next_task = [self] {
        self->send_some(*self->request_);
        self->go_on();
      };
      self->request_->module().context().notify(self->request_->describe(), next_task,
                                                self->request_->telemetry().context_without_spans());
    });
  }

  void send_some(WebRequest& request) noexcept {
    try {
      const std::uint64_t end = range_.offset + std::min<std::uint64_t>(range_.size, bytes_in_one_task);
      while (!result_ && range_.offset < end && request.exchange().unsent() == 0) {
        if (request.module().context().state.is_forced() || !send_piece(request, end - range_.offset)) {
          result_ = HandlerResult::client_gone;
        } else if (range_.size == 0) {
          result_ = HandlerResult::replied;
        }
      }
    } catch (const std::exception& error) {
      request.module().context().log.error("{} failed: {}", request.describe(), error.what());
      result_ = HandlerResult::failed;
    }
  }

  /// Returns false if the client has gone.
  bool send_piece(WebRequest& request, std::size_t most) {
    std::size_t to_copy = piece_size;
    if (request.exchange().can_send_from_file()) {
      const std::size_t sent = request.send_from_file(*file_, range_.offset, most);
      advance(sent);
      if (sent == most) return true;
      to_copy = is_short_ && request.exchange().reserve_reply(range_.size) ? range_.size : piece_for_full_socket;
    }
    const std::string piece = read_piece(*file_, range_, to_copy);
    advance(piece.size());
    return request.send(piece);
  }

  void advance(std::size_t bytes) { range_ = {range_.offset + bytes, range_.size - bytes}; }

  const OpenFile file_;
  FileRange range_;  ///< what is left
  const bool is_short_;
  std::optional<HandlerResult> result_;  ///< set when there is no more to send
  std::shared_ptr<WebRequest> request_;
};

}  // namespace

void set_file_body(WebRequest& request, OpenFile file, FileRange range) {
  Reply& reply = request.reply();
  const bool is_filtered = !reply.carried_headers.empty();
  const bool needs_copy = is_filtered || !request.exchange().can_send_from_file();
  reply.body = {};
  if (range.size > (needs_copy ? largest_whole_file : largest_copied_file) && !would_compress(request, range.size)) {
    reply.continuation = std::make_shared<Download>(std::move(file), range);
  } else if (range.size > 0) {
    reply.body = reply.keep(read_piece(*file, range, range.size));
  }
}

}  // namespace reeve::containers
