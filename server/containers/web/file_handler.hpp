// Replies whose body is a file: a module's static file, or one that a handler names. For a worker.
#pragma once

#include <string>

#include "server/containers/web/static_files.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::containers {

class WebRequest;

/// Fills in the reply for the static file that is the request's target. Throws.
void serve_static_file(WebRequest& request);

/// What Response::send_file() has opened.
class FileToSend {
 public:
  /// Throws a Failure with REEVE_NOT_FOUND unless there is a regular file at `path`.
  FileToSend(const std::string& path, const descriptors::Module& module);

  /// Makes it the body of the reply, whose status and headers the handler has set. Throws.
  void send_in_reply_to(WebRequest& request) &&;

 private:
  UniqueFd fd_;
  StaticFile file_;
};

}  // namespace reeve::containers
