// Executors, time and logs that a test steps through by hand, and a real pool for races.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include <gmock/gmock.h>

#include "server/io/alarm.hpp"
#include "server/support/log.hpp"
#include "server/support/wall_clock.hpp"
#include "server/threads/named/named_pool.hpp"
#include "tests/server/support/failures.hpp"
#include "tests/server/support/temp_folder.hpp"
#include "tests/server/threads/captured_log.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::resources {

using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using testing::FullDisk;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using testing::TempFolder;
using threads::CapturedLog;
using threads::eventually;

/// Runs a task only when told to, on the test's thread.
class ManualExecutor final : public threads::Executor {
 public:
  ManualExecutor() : Executor("manual", "", false) {}
  ~ManualExecutor() override { close(); }

  bool step() {
    if (queue.empty()) return false;
    threads::Task* task = queue.front();
    queue.pop_front();
    task->run();
    ++completed;
    task->complete();
    return true;
  }

  void drain() {
    while (step()) continue;
  }

  bool withdraw(threads::Task& task) override { return std::erase(queue, &task) != 0; }
  void close() override {
    capacity = 0;
    for (threads::Task* task : std::exchange(queue, {})) task->refuse(threads::Refusal::stopped);
  }
  threads::ExecutorCounters counters() const override { return {.pending = queue.size()}; }

  std::deque<threads::Task*> queue;
  std::size_t capacity = 1'000'000;
  std::size_t completed = 0;
  std::size_t refused = 0;

 private:
  std::optional<threads::Refusal> admit(threads::Task& task, threads::WhenFull /*when_full*/) override {
    if (queue.size() >= capacity) {
      ++refused;
      return threads::Refusal::capacity;
    }
    queue.push_back(&task);
    return std::nullopt;
  }
};

/// Steady and calendar time that move together, when told to.
class ManualTime final : public io::AlarmClock {
 public:
  TimePoint now() const override { return TimePoint{1h} + elapsed_.load(); }
  WallClock wall() const {
    return [this] { return WallTime{500'000h} + elapsed_.load(); };
  }

  void advance(Duration span = {}) {
    elapsed_ = elapsed_.load() + span;
    ring(now());
  }

 private:
  void ring_at(TimePoint /*time*/) override {}

  std::atomic<Duration> elapsed_{};
};

class RealPool {
 public:
  explicit RealPool(std::size_t threads)
      : pool_(workers_, "test", {.kind = threads::PoolKind::unbounded, .max_threads = threads}) {}

  std::shared_ptr<threads::Executor> lane() { return pool_.open_executor({""}); }

 private:
  threads::Workers workers_;
  threads::NamedPool pool_;
};

}  // namespace reeve::resources
