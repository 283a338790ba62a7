#include "server/containers/web/file_handler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "server/containers/web/compression.hpp"
#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/errors.hpp"
#include "server/support/files.hpp"

namespace reeve::containers {
namespace {

/// A file up to this size is read at once, and sent as a whole reply.
constexpr std::size_t largest_whole_file = std::size_t{256} << 10;
/// A larger one is sent in pieces. The next is read only when the last has gone, so a slow client holds one at most.
constexpr std::size_t piece_size = std::size_t{64} << 10;
constexpr int pieces_in_one_task = 32;

/// Replaces `piece` with the first bytes of `range`, at most `most` of them, and takes those off the range.
void read_piece(const UniqueFd& file, FileRange& range, std::size_t most, std::string& piece) {
  piece.resize(std::min<std::uint64_t>(range.size, most));
  read_exactly(file, range.offset, piece);
  range = {range.offset + piece.size(), range.size - piece.size()};
}

/// Sends a large file, and holds a worker only while the client keeps up. The request was admitted once, so these tasks
/// run under the application's work manager that refuses nothing.
class Download final : public Continuation, public std::enable_shared_from_this<Download> {
 public:
  Download(UniqueFd file, FileRange range) : file_(std::move(file)), range_(range) {}

  void take_over(std::shared_ptr<WebRequest> request) noexcept override {
    request_ = std::move(request);
    go_on_when_sent();
  }

 private:
  void go_on_when_sent() {
    request_->exchange().when_sent(0, [self = shared_from_this()] {
      self->request_->module().context().notify(
          self->request_->describe(), [self] { self->send_some(); },
          self->request_->telemetry().context_without_spans());
    });
  }

  void send_some() {
    std::string piece;
    try {
      for (int count = 0; count < pieces_in_one_task && request_->exchange().unsent() == 0; ++count) {
        read_piece(file_, range_, piece_size, piece);
        if (request_->module().context().state.is_forced() || !request_->send(piece)) {
          request_->finish_after(HandlerResult::client_gone);
          return;
        }
        if (range_.size == 0) {
          request_->finish_after(HandlerResult::replied);
          return;
        }
      }
    } catch (const std::exception& error) {
      request_->module().context().log.error("{} failed: {}", request_->describe(), error.what());
      request_->finish_after(HandlerResult::failed);
      return;
    }
    go_on_when_sent();
  }

  const UniqueFd file_;
  FileRange range_;
  std::shared_ptr<WebRequest> request_;
};

void set_file_body(WebRequest& request, UniqueFd file, FileRange range) {
  Reply& reply = request.reply();
  reply.body = {};
  if (range.size > largest_whole_file && !would_compress(request, range.size)) {
    reply.continuation = std::make_shared<Download>(std::move(file), range);
  } else if (range.size > 0) {
    std::string whole;
    read_piece(file, range, range.size, whole);
    reply.body = reply.keep(std::move(whole));
  }
}

/// A compressed copy beside the file that the client takes, or null.
const StaticFile* choose_coding(const StaticFile& file, const http::Request& head, Reply& reply) {
  for (const auto& [copy, coding] : {std::pair{file.brotli, "br"}, std::pair{file.gzip, "gzip"}}) {
    if (copy == nullptr || !accepts_coding(head, coding)) continue;
    reply.headers.push_back({"Content-Type", file.type});
    reply.headers.push_back({"Content-Encoding", coding});
    return copy;
  }
  return nullptr;
}

}  // namespace

void serve_static_file(WebRequest& request) {
  Reply& reply = request.reply();
  reply.status = 200;
  reply.headers.clear();
  if (request.module().reply_options().gzip) reply.headers.push_back({"Vary", "Accept-Encoding"});
  const StaticFile* compressed = choose_coding(*request.target().file, request.head(), reply);
  const StaticFile& file = compressed != nullptr ? *compressed : *request.target().file;
  const FileRange range = set_file_head(file, request.head(), reply);
  UniqueFd fd;
  if (range.size > 0) {
    fd = UniqueFd{::open(file.disk_path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW)};
    // The version may have been swept while the request waited. Once the file is open, that no longer matters.
    if (!fd && errno == ENOENT) throw Failure{REEVE_REJECTED, "the version's files have been removed"};
    if (!fd) throw_errno("cannot open " + file.disk_path);
  }
  set_file_body(request, std::move(fd), range);
}

FileToSend::FileToSend(const std::string& path, const descriptors::Module& module) {
  const Failure not_found{REEVE_NOT_FOUND, "there is no such file"};
  if (path.find('\0') != std::string::npos) throw Failure{not_found};
  UniqueFd opened{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};  // opening a FIFO must not wait
  if (!opened && (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)) throw Failure{not_found};
  struct stat status{};
  if (!opened || ::fstat(opened.get(), &status) != 0) throw_errno("cannot open " + path);
  fd_ = std::move(opened);
  if (!S_ISREG(status.st_mode)) throw Failure{not_found};
  file_ = describe_file(path, status, module.pages.mime_types);
}

void FileToSend::send_in_reply_to(WebRequest& request) && {
  Reply& reply = request.reply();
  if (const auto own_tag = reply.header("ETag")) file_.entity_tag = *own_tag;
  set_file_body(request, std::move(fd_), set_file_head(file_, request.head(), reply));
}

}  // namespace reeve::containers
