// Parts that the tests of threads share.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <gmock/gmock.h>

#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/task.hpp"

namespace reeve::threads {

using namespace std::chrono_literals;

/// Only a guard against hangs.
inline TimePoint hang_guard() { return Clock::now() + 30s; }

/// For states that nothing announces.
inline bool eventually(const std::function<bool()>& holds) {
  for (const TimePoint deadline = hang_guard(); !holds(); std::this_thread::yield()) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

class Gate {
 public:
  void open() {
    const Lock lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }

  bool wait(TimePoint deadline = hang_guard()) {
    const Lock lock{mutex_};
    while (!open_ && opened_.wait(mutex_, deadline)) {
    }
    return open_;
  }

  bool is_open() {
    const Lock lock{mutex_};
    return open_;
  }

 private:
  Mutex mutex_;
  Condition opened_;
  bool open_ GUARDED_BY(mutex_) = false;
};

/// Holds its thread until it is released.
class HeldTask final : public Task {
 public:
  void run() noexcept override {
    thread = log_context.thread;
    if (body) body();
    started.open();
    release.wait();
  }
  void complete() noexcept override { ended.open(); }
  void refuse(const Refusal& reason) noexcept override {
    refusal = reason;
    ended.open();
  }
  std::string describe() const override { return "GET /held"; }

  bool finish() {
    release.open();
    return ended.wait();
  }

  std::function<void()> body;
  std::string thread;
  std::optional<Refusal> refusal;
  Gate started;
  Gate release;
  Gate ended;
};

class CapturedLog {
 public:
  Logger logger() const { return Logger{channel_}; }

  std::vector<std::string> lines() const {
    const Lock lock{channel_->mutex};
    return channel_->lines;
  }

 private:
  struct Channel final : LogChannel {
    void write(LogLevel, std::string_view message) noexcept override {
      const Lock lock{mutex};
      lines.emplace_back(message);
    }
    Mutex mutex;
    std::vector<std::string> lines;
  };

  std::shared_ptr<Channel> channel_ = std::make_shared<Channel>();
};

}  // namespace reeve::threads
