#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

#include "modules/base/unique_fd.hpp"

namespace reeve::loader {

/// Why a library cannot be used. The text is written for the operator.
class LoadError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// `attempt` says what failed, such as "cannot read it". The system's reason is appended.
[[noreturn]] inline void throw_system_failure(const std::string& attempt, int error = errno) {
  throw LoadError{attempt + ": " + std::generic_category().message(error)};
}

/// Takes the result of a call that opens a file descriptor, and throws if that call failed.
inline UniqueFd checked_fd(int fd, const char* attempt) {
  if (fd < 0) throw_system_failure(attempt);
  return UniqueFd{fd};
}

}  // namespace reeve::loader
