// Preloaded into the server, it sends SIGKILL before the Nth call that makes a change on disk count. It is armed while
// the file that $REEVE_TEST_KILL_SWITCH names exists, and N is that file's size.

#include <dlfcn.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace {

std::atomic<long> steps{0};

template <typename... Arguments>
int step(const char* name, Arguments... arguments) {
  struct stat fuse{};
  const char* path = std::getenv("REEVE_TEST_KILL_SWITCH");
  if (path != nullptr && ::stat(path, &fuse) == 0 && steps.fetch_add(1) + 1 >= fuse.st_size) std::raise(SIGKILL);
  return reinterpret_cast<int (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {
int count_fsync(int file) __asm__("fsync");
int count_rename(const char* from, const char* to) __asm__("rename");
int count_remove(const char* path) __asm__("remove");

int count_fsync(int file) { return step("fsync", file); }
int count_rename(const char* from, const char* to) { return step("rename", from, to); }
int count_remove(const char* path) { return step("remove", path); }
}
