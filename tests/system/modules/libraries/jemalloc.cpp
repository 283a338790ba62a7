// jemalloc replaces malloc for the whole process, and cannot be loaded after that has started.
#include <jemalloc/jemalloc.h>

#include <cstdint>
#include <string>

std::string use_library() {
  std::uint64_t allocated = 0;
  std::size_t size = sizeof allocated;
  mallctl("thread.allocated", &allocated, &size, nullptr, 0);
  return allocated > 0 ? "ok" : "another malloc is in use";
}
