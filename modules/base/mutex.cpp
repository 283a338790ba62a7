#include "modules/base/mutex.hpp"

namespace reeve {

/// Spins briefly before it sleeps, because most locks are held for less time than a sleep and a wake-up take. It pauses
/// between tries, because each try takes the lock's cache line away from the holder and slows it down.
void Mutex::lock_contended() {
  using std::chrono::microseconds;
  using Clock = std::chrono::steady_clock;
  for (microseconds pause{2}; pause <= microseconds{16}; pause *= 2) {
    for (const auto end = Clock::now() + pause; Clock::now() < end;) {
    }
    if (mutex_.try_lock()) return;
  }
  mutex_.lock();
}

}  // namespace reeve
