#include "server/containers/web/body_reading.hpp"

#include <algorithm>
#include <utility>

#include "server/containers/web/upload_store.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/call_context.hpp"

namespace reeve::containers {
namespace {

/// A body goes to its file once this much of it is in memory, and then in pieces of this size.
constexpr std::size_t spooled_piece = std::size_t{256} << 10U;

/// Each file takes one of the server's file descriptors. To bound their number, each counts as at least this part of
/// the disk space for uploads.
constexpr std::size_t most_upload_files = 2000;

void answer_rejection(WebRequest& request, const http::Rejection& rejection) {
  if (rejection.lacking) {
    request.refuse(*rejection.lacking);
  } else {
    request.answer(rejection.status, rejection.reason);
  }
}

class BodyReading final : public http::BodyReader, public std::enable_shared_from_this<BodyReading> {
 public:
  BodyReading(std::shared_ptr<WebRequest> request, std::function<void()> then)
      : request_(std::move(request)), then_(std::move(then)), store_(request_->module().context().services.uploads) {
    if (!spools_body(*request_)) return;
    const ApplicationContext& context = request_->module().context();
    file_ = std::make_unique<UploadFile>(store_, context.quotas.upload_disk);
    least_charge_ = context.services.counted_resources->upload_disk.total() / most_upload_files;
  }

  /// Refuses the request at once if its declared length could not be stored now. Room is kept only for what has
  /// arrived, or a head alone could take it all.
  void start() {
    const std::uint64_t declared = http::declared_length(request_->head().headers).value_or(0);
    if (file_ && declared > spooled_piece &&
        !UploadFile{store_, request_->module().context().quotas.upload_disk}.reserve(declared)) {
      refuse_for_disk();
      return;
    }
    request_->leave_route();
    request_->move_to(WebRequest::State::reading_body);
    request_->exchange().read_body(shared_from_this());
  }

 private:
  Flow body_grew() noexcept override {
    if (!file_ || request_->head().body.size() < spooled_piece) return Flow::go_on;
    write_piece([this] { request_->exchange().read_body(shared_from_this()); });
    return Flow::pause;
  }

  void body_ended() override {
    if (!file_ || (file_->size() == 0 && request_->head().body.size() <= spooled_piece)) {
      end();
      return;
    }
    write_piece([this] {
      request_->set_body_file(std::move(file_));
      end();
    });
  }

  void body_failed(const http::Rejection& rejection) noexcept override { answer_rejection(*request_, rejection); }

  void write_piece(std::function<void()> next) {
    piece_ = request_->exchange().take_body();
    store_.run([self = shared_from_this(), next = std::move(next)] {
      const CallScope scope{self->request_->telemetry().context_for()};
      const http::BodyBuffer piece = std::exchange(self->piece_, {});
      if (self->reserve(self->file_->size() + piece.view().size()) && self->file_->append(piece.view())) {
        next();
      } else {
        self->refuse_for_disk();
      }
    });
  }

  bool reserve(std::uint64_t size) { return file_->reserve(std::max<std::uint64_t>(size, least_charge_)); }

  void refuse_for_disk() { request_->refuse(503, "upload-disk", "there is no room on the disk for this body"); }

  void end() {
    try {
      request_->move_to(WebRequest::State::admitting);
      then_();
    } catch (const std::exception&) {
      // The request answers with a 500 when this reader lets go of it. The HTTP layer must not answer it as well.
    }
  }

  const std::shared_ptr<WebRequest> request_;
  const std::function<void()> then_;
  const UploadStore& store_;
  std::unique_ptr<UploadFile> file_;  ///< null if the body stays in memory whatever its size
  std::size_t least_charge_ = 0;
  http::BodyBuffer piece_;
};

}  // namespace

bool spools_body(const WebRequest& request) {
  const Servlet* servlet = request.target().found_servlet();
  return servlet != nullptr && servlet->registered->can_read_body &&
         (servlet->registered->is_route() || servlet->descriptor.max_body);
}

bool check_body_size(WebRequest& request) {
  // A rollback during the upload may have brought back a handler that would see an empty body.
  if (request.body_file() != nullptr && request.error_status() == 0 && !spools_body(request)) {
    request.refuse(503, "redeployed", "the application has changed while the body was sent");
    return false;
  }
  const Servlet* servlet = request.target().found_servlet();
  const auto rejection =
      request.exchange().limit_body(servlet != nullptr ? servlet->descriptor.max_body : std::nullopt);
  if (rejection) answer_rejection(request, *rejection);
  return !rejection;
}

void read_body(const std::shared_ptr<WebRequest>& request, std::function<void()> then) {
  std::make_shared<BodyReading>(request, std::move(then))->start();
}

}  // namespace reeve::containers
