#include "server/support/errors.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace reeve {

void abort_on(const char* broken, const char* file, int line) {
  std::fprintf(stderr, "reeve: broken invariant at %s:%d: %s\n", file, line, broken);
  std::abort();
}

void throw_errno(const std::string& attempt) { throw std::system_error{errno, std::generic_category(), attempt}; }

}  // namespace reeve
