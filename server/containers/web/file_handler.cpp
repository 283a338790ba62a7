#include "server/containers/web/file_handler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "server/containers/web/compression.hpp"
#include "server/containers/web/download.hpp"
#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_request.hpp"
#include "server/support/errors.hpp"

namespace reeve::containers {
namespace {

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
  set_file_body(request, range.size > 0 ? request.module().open_files().open(file) : nullptr, range);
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
  set_file_body(request, std::make_shared<const UniqueFd>(std::move(fd_)), set_file_head(file_, request.head(), reply));
}

}  // namespace reeve::containers
