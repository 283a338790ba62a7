#include "server/support/mutex.hpp"

namespace reeve {

/// Most locks are held for less time than a sleep and a wake-up take. The tries are far apart, because each takes the
/// lock's cache line from its holder, which can meanwhile take and release it many times.
void Mutex::lock_contended() {
  using std::chrono::microseconds;
  for (microseconds pause{2}; pause <= microseconds{16}; pause *= 2) {
    for (const TimePoint end = Clock::now() + pause; Clock::now() < end;) {
    }
    if (mutex_.try_lock()) return;
  }
  mutex_.lock();
}

}  // namespace reeve
