// A library whose thread blocks inside a function that only its full symbol table names.
#include <unistd.h>

namespace {

[[gnu::noinline]] long wait_for_the_database(int fd) {
  char byte = 0;
  return ::read(fd, &byte, 1) + byte;
}

}  // namespace

extern "C" [[gnu::visibility("default")]] long block_on(int fd) { return wait_for_the_database(fd) + 1; }
