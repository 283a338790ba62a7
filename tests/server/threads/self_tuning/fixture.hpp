// A real pool, and jobs made of lambdas.
#pragma once

#include <array>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <thread>

#include <gtest/gtest.h>

#include "server/threads/self_tuning/pool.hpp"
#include "server/threads/self_tuning/work_manager.hpp"
#include "server/threads/workers.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::threads {

class LambdaJob final : public Job {
 public:
  explicit LambdaJob(
      std::function<void()> body = [] {}, std::string name = "job")
      : body_(std::move(body)), name_(std::move(name)) {}
  std::string describe() const override { return name_; }

 private:
  void execute() noexcept override { body_(); }

  std::function<void()> body_;
  std::string name_;
};

/// Stands in for /proc and /sys.
class KernelFiles {
 public:
  ~KernelFiles() { std::filesystem::remove_all(root_); }
  Sensor sensor() const { return Sensor{root_.string()}; }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories((root_ / path).parent_path());
    std::ofstream{root_ / "new"} << text;
    std::filesystem::rename(root_ / "new", root_ / path);
  }

 private:
  std::filesystem::path root_ = testing::TempDir() + "reeve-kernel-" + std::to_string(::getpid());
};

class PoolTest : public testing::Test {
 protected:
  void TearDown() override {
    gate.open();
    finish_all();
  }

  WorkManager& manager(const std::string& application, WorkManagerSettings settings = {}, std::string name = "wm") {
    return managers_.emplace_back(pool, std::move(name), accounts::Owner{application}, std::move(settings));
  }

  ConstraintRef maximum(std::size_t count, std::string name = "max") {
    return pool.make_constraint(ConstraintKind::max_threads, std::move(name), "", {count});
  }

  /// From any thread. The job lives as long as the test.
  Job& submit(Executor& executor, std::function<void()> body = [] {}, std::string name = "job") {
    const Lock lock{mutex_};
    Job& job = jobs_.emplace_back(std::move(body), std::move(name));
    EXPECT_EQ(job.submit_to(executor), std::nullopt);
    return job;
  }

  /// Jobs that block until the gate opens.
  void hold(Executor& executor, int count) {
    for (int i = 0; i < count; ++i) submit(executor, [this] { gate.pass(); });
  }

  WaitResult wait(Job& job, TimePoint deadline = never) { return pool.wait(std::array{&job}, WaitFor::all, deadline); }
  bool ends(Job& job) { return wait(job, hang_guard()).outcome == WaitResult::Outcome::ended; }

  static bool comes_to_run(const Executor& executor, std::size_t count) {
    return eventually([&] { return executor.counters().executing == count; });
  }

  void finish_all() {
    for (std::size_t next = 0; Job* job = job_at(next); ++next) ASSERT_TRUE(ends(*job));
  }

  KernelFiles kernel;
  Gate gate;
  Workers workers;
  ThreadFactory factory{default_factory_settings("self-tuning")};
  SelfTuningPool pool{workers, factory, {}, {}, kernel.sensor()};

 private:
  Job* job_at(std::size_t index) {
    const Lock lock{mutex_};
    return index < jobs_.size() ? &jobs_[index] : nullptr;
  }

  std::deque<WorkManager> managers_;
  Mutex mutex_;
  std::deque<LambdaJob> jobs_ GUARDED_BY(mutex_);
};

}  // namespace reeve::threads
