// A clock and an executor that move only when a test says so.
#pragma once

#include <deque>
#include <optional>

#include "server/io/alarm.hpp"
#include "server/threads/executor.hpp"

namespace reeve::threads {

class VirtualAlarmClock final : public io::AlarmClock {
 public:
  TimePoint now() const override { return now_; }

  /// Rings only if it was asked to, as an event loop would.
  void advance(Duration span) {
    now_ += span;
    while (next_ring_ <= now_) ring(now_);
  }

  TimePoint next_ring() const { return next_ring_; }

 private:
  void ring_at(TimePoint time) override { next_ring_ = time; }

  TimePoint now_{};
  TimePoint next_ring_ = never;
};

class ManualExecutor final : public Executor {
 public:
  explicit ManualExecutor(std::string name = "manual") : Executor(std::move(name), "shop", false) {}

  /// Whether there was anything to run.
  bool run_all() {
    const bool any = !queue.empty();
    while (!queue.empty()) {
      Task* task = queue.front();
      queue.pop_front();
      task->run();
      task->complete();
    }
    return any;
  }

  bool withdraw(Task& task) override { return std::erase(queue, &task) > 0; }

  void close() override {
    refusal = Refusal::stopped;
    for (Task* task : std::exchange(queue, {})) task->refuse(Refusal::stopped);
  }

  ExecutorCounters counters() const override { return {.pending = queue.size()}; }

  std::deque<Task*> queue;
  std::optional<Refusal> refusal;
  int submissions = 0;

 private:
  std::optional<Refusal> admit(Task& task, WhenFull) override {
    ++submissions;
    if (!refusal) queue.push_back(&task);
    return refusal;
  }
};

}  // namespace reeve::threads
