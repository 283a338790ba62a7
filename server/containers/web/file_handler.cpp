#include "server/containers/web/file_handler.hpp"

#include <memory>
#include <string>
#include <utility>

#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_request.hpp"

namespace reeve::containers {
namespace {

/// A file up to this size is read at once, and sent as a whole reply.
constexpr std::size_t largest_whole_file = std::size_t{256} << 10;

/// A larger one is sent in pieces. The next is read only when the last has gone, so a slow client holds one at most.
constexpr std::size_t piece_size = std::size_t{64} << 10;
constexpr int pieces_in_one_task = 32;

void log_failure(const WebRequest& request, const std::exception& error) {
  request.module().context().log.error("{} failed: {}", request.describe(), error.what());
}

/// Sends a large file, and holds a worker only while the client keeps up. The request was admitted once, so these tasks
/// run under the application's work manager that refuses nothing.
class Download : public std::enable_shared_from_this<Download> {
 public:
  Download(std::shared_ptr<WebRequest> request, FileReply file)
      : request_(std::move(request)), file_(std::move(file)) {}

  void go_on_when_sent() {
    request_->exchange().when_sent(0, [self = shared_from_this()] {
      self->request_->module().context().notify(self->request_->describe(), [self] { self->send_some(); });
    });
  }

 private:
  void send_some() {
    std::string& piece = request_->reply().buffer;
    try {
      for (int count = 0; count < pieces_in_one_task && request_->exchange().unsent() == 0; ++count) {
        file_.read(piece, piece_size);
        if (request_->module().context().state.is_forced() || !request_->send(piece)) {
          request_->finish_after(HandlerResult::client_gone);
          return;
        }
        if (file_.remaining() == 0) {
          request_->finish_after(HandlerResult::replied);
          return;
        }
      }
    } catch (const std::exception& error) {
      log_failure(*request_, error);
      request_->finish_after(HandlerResult::failed);
      return;
    }
    std::string{}.swap(piece);
    go_on_when_sent();
  }

  const std::shared_ptr<WebRequest> request_;
  FileReply file_;
};

}  // namespace

HandlerResult FileHandler::handle(WebRequest& request) const noexcept try {
  FileReply file{*request.target().file, request.head()};
  if (!file.open()) {
    request.count_refusal("the version's files have been removed");
    return HandlerResult::rejected;
  }

  Reply& reply = request.reply();
  reply.status = file.status();
  for (const auto& [name, value] : file.headers()) reply.headers.push_back({name, reply.keep(std::string{value})});
  if (file.remaining() > largest_whole_file) {
    const auto download = std::make_shared<Download>(request.shared_from_this(), std::move(file));
    request.task().continue_with([download] { download->go_on_when_sent(); });
    return HandlerResult::goes_on;
  }
  file.read(reply.buffer, largest_whole_file);
  reply.body = reply.buffer;
  return HandlerResult::replied;
} catch (const std::exception& error) {
  log_failure(request, error);
  return HandlerResult::failed;
}

}  // namespace reeve::containers
