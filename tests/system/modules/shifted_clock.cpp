// Preloaded into a server, this moves its wall clock by $REEVE_TEST_CLOCK_SHIFT seconds, and changes no other clock.

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* time) noexcept {
  const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, time));
  const char* shift = clock == CLOCK_REALTIME ? std::getenv("REEVE_TEST_CLOCK_SHIFT") : nullptr;
  if (result == 0 && shift != nullptr) time->tv_sec += std::strtol(shift, nullptr, 10);
  return result;
}
