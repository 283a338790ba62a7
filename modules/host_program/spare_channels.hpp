// The channels on which threads that the application has started call the server. Thread-safe.
//
// Each channel costs the server a thread. So a thread borrows one for the length of a call, and a thousand threads that
// call now and then need only a few.
#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <memory>
#include <utility>

#include "modules/base/mutex.hpp"
#include "modules/host/control.hpp"
#include "modules/host/ipc_channel.hpp"

namespace reeve::host {

class SpareChannels {
 public:
  explicit SpareChannels(int control_socket) : control_socket_(control_socket) {}

  /// Takes a spare channel, or waits for one that the server sends or another thread returns. Null if none comes.
  std::unique_ptr<IpcChannel> take() EXCLUDES(mutex_) {
    const auto give_up_at = Clock::now() + longest_wait;
    const Lock lock{mutex_};
    ++waiting_;
    while (spares_.size() < waiting_ && Clock::now() < give_up_at) {
      try_send_control(control_socket_, Control::channel_for_thread);
      const auto ask_again_at = Clock::now() + time_between_requests;
      while (added_.wait(mutex_, ask_again_at) && spares_.empty()) {
      }
      if (!spares_.empty()) break;
    }
    --waiting_;
    if (spares_.empty()) return nullptr;
    std::unique_ptr<IpcChannel> channel = std::move(spares_.back().channel);
    spares_.pop_back();
    return channel;
  }

  void add(std::unique_ptr<IpcChannel> channel) EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    spares_.push_back({std::move(channel), Clock::now()});
    added_.notify_one();
  }

  /// Closing a channel ends the server's thread at its other end.
  void close_unused() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    while (!spares_.empty() && spares_.front().since + longest_unused < Clock::now()) spares_.pop_front();
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Spare {
    std::unique_ptr<IpcChannel> channel;
    Clock::time_point since;
  };

  static constexpr std::chrono::seconds longest_wait{30};
  static constexpr std::chrono::milliseconds time_between_requests{500};
  static constexpr std::chrono::seconds longest_unused{2};

  const int control_socket_;
  Mutex mutex_;
  Condition added_;
  std::deque<Spare> spares_ GUARDED_BY(mutex_);  ///< the longest unused first
  std::size_t waiting_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::host
