#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>

#include "server/support/unique_fd.hpp"

namespace reeve::http {

/// The address of a Unix socket. An address holds only 107 bytes, so it goes through an open descriptor of the folder.
class UnixAddress {
 public:
  /// Throws std::system_error.
  explicit UnixAddress(const std::filesystem::path& path);

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return sizeof address_; }
  const char* short_path() const { return address_.sun_path; }

 private:
  UniqueFd folder_;
  sockaddr_un address_{.sun_family = AF_UNIX};
};

}  // namespace reeve::http
