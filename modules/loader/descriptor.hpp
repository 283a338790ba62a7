// Internal to modules/, which stands apart from the server and its support code.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "modules/loader/load_error.hpp"

namespace reeve::loader {

/// `attempt` reads like "cannot read it".
[[noreturn]] inline void throw_system_failure(const std::string& attempt, int error = errno) {
  throw LoadError{attempt + ": " + std::generic_category().message(error)};
}

class Descriptor {
 public:
  /// Takes the result of the call that opened it, and throws if that failed.
  Descriptor(int fd, const char* attempt) : fd_(fd) {
    if (fd < 0) throw_system_failure(attempt);
  }
  ~Descriptor() { ::close(fd_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int get() const { return fd_; }

 private:
  int fd_;
};

}  // namespace reeve::loader
