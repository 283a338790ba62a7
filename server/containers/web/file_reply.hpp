// The answer to one GET or HEAD of a static file: its validators, its range and its bytes. For one worker.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/containers/web/static_files.hpp"
#include "server/http/message.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::containers {

inline bool is_read_method(std::string_view method) { return method == "GET" || method == "HEAD"; }

class FileReply {
 public:
  FileReply(const StaticFile& file, const http::Request& request);

  int status() const { return status_; }
  /// They point into this and the file.
  std::vector<http::Header> headers() const;

  /// False if the file has gone, as when its version was swept while the request waited. Once it is open, that no
  /// longer matters. Throws for any other failure.
  bool open();

  /// Replaces `piece` with the next bytes of the body: `most` of them, or all that remain. Throws.
  void read(std::string& piece, std::size_t most);
  std::uint64_t remaining() const { return remaining_; }

 private:
  void choose_range(std::string_view range);

  const StaticFile& file_;
  int status_ = 200;
  std::uint64_t offset_ = 0;
  std::uint64_t remaining_;
  std::string length_;
  std::string content_range_;
  UniqueFd fd_;
};

}  // namespace reeve::containers
