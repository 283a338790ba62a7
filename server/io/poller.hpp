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
  /// With epoll's flags. It is told of each change once, so it must remember what it leaves undone.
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
  /// The watcher hears no more, even in this pass.
  void forget(int fd, const Watcher& watcher);

  /// Finds what is ready, and if `may_sleep` waits until something is.
  void poll(bool may_sleep);
  /// Tells one watcher. False when all have been told.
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
  /// Waits for it, unless it was made with TFD_NONBLOCK.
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
