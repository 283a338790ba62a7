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
#include "server/support/thread_name.hpp"
#include "server/threads/task.hpp"
#include "tests/server/threads/captured_log.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::threads {

using namespace std::chrono_literals;

/// Holds its thread until it is released.
class HeldTask final : public Task {
 public:
  void run() noexcept override {
    thread = this_thread_name;
    if (body) body();
    started.open();
    release.wait();
  }
  void complete() noexcept override {
    if (on_complete) on_complete();
    ended.open();
  }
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
  std::function<void()> on_complete;
  std::string thread;
  std::optional<Refusal> refusal;
  Gate started;
  Gate release;
  Gate ended;
};

}  // namespace reeve::threads
