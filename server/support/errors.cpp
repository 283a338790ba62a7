#include "server/support/errors.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace reeve {

void abort_on(const char* broken, const char* file, int line) {
  std::fprintf(stderr, "reeve: broken invariant at %s:%d: %s\n", file, line, broken);
  std::abort();
}

void throw_errno(const std::string& attempt) { throw std::system_error{errno, std::generic_category(), attempt}; }

std::string text_of(const std::exception& error) {
  const auto* about_file = dynamic_cast<const std::filesystem::filesystem_error*>(&error);
  if (about_file == nullptr || about_file->path1().empty()) return error.what();
  return "cannot use " + about_file->path1().string() + ": " + about_file->code().message();
}

}  // namespace reeve
