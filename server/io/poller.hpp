// An epoll set, and the timers that go in one. A pass makes one system call and no more.
#pragma once

#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <functional>
#include <span>

#include "server/support/clock.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::io {

class Watcher {
 public:
  /// `events` has epoll's flags. Watching is edge-triggered, so the watcher must remember what it has not yet read or
  /// written.
  virtual void on_ready(std::uint32_t events) = 0;

 protected:
  ~Watcher() = default;
};

/// One thread at a time uses it, except that any may call watch() and interrupt().
class Poller {
 public:
  /// This and watch() throw std::system_error.
  Poller();
  void watch(int fd, std::uint32_t events, Watcher& watcher);
  /// The watcher is not called again, even for an event that this pass has already found.
  void forget(int fd, const Watcher& watcher);

  /// Finds what is ready, and if `may_sleep` waits until something is.
  void poll(bool may_sleep);
  /// Calls the watcher of the next event that poll() found. Returns false if none is left.
  bool dispatch_next();

  /// Ends the sleep in poll(), or prevents the next.
  void interrupt() const;

 private:
  const UniqueFd epoll_;
  const UniqueFd interrupt_fd_;
  std::array<epoll_event, 256> found_{};
  std::span<epoll_event> undispatched_;
};

/// A timer as a descriptor, which can be read once it has expired. Thread-safe.
class TimerFd {
 public:
  /// Throws std::system_error.
  explicit TimerFd(int flags = 0);

  int fd() const { return fd_.get(); }
  /// Replaces the time set before, and an expiry that has not been taken. `never` unsets.
  void set(TimePoint time) const;
  /// Waits for the timer to expire, unless it was made with TFD_NONBLOCK. Returns whether it has expired.
  bool take_expiry() const;

 private:
  const UniqueFd fd_;
};

/// Calls a function on the poller's thread. Once it has been set, close() it there, or stop that thread, before it is
/// destroyed.
class PollerTimer final : private Watcher {
 public:
  PollerTimer(Poller& poller, std::function<void()> on_expiry);

  /// On any thread.
  void set(TimePoint time) const { timer_.set(time); }
  void close() { poller_.forget(timer_.fd(), *this); }

 private:
  void on_ready(std::uint32_t events) override;

  Poller& poller_;
  const std::function<void()> on_expiry_;
  const TimerFd timer_;
};

}  // namespace reeve::io
