// A team's own shared library, with a thread that runs for as long as the process does.
#include <pthread.h>
#include <unistd.h>

#include <string>

std::string use_library() {
  static const int started = [] {
    pthread_t thread{};
    const auto run = [](void* /*argument*/) -> void* {
      for (;;) ::usleep(1000);
    };
    return ::pthread_create(&thread, nullptr, run, nullptr);
  }();
  return started == 0 ? ANSWER : "no thread";
}
