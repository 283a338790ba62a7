// Prints how many empty tasks a second pass from one producer through an executor. launchers/ExecutorPeer.java does the
// same in Java.
//
//   executor_bench pool|manager WORKERS TASKS
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "server/threads/named/named_pool.hpp"
#include "server/threads/self_tuning/pool.hpp"
#include "server/threads/self_tuning/work_manager.hpp"
#include "tests/bench/arguments.hpp"

namespace reeve::threads {
namespace {

class EmptyTask final : public Task {
 public:
  void run() noexcept override {}
  void complete() noexcept override { unfinished->count_down(); }
  void refuse(const Refusal& refusal) noexcept override {
    fmt::print(stderr, "executor_bench: a task was refused: {}\n", scheduler::describe(refusal));
    std::_Exit(1);  // the tasks that are queued rule out unwinding
  }
  std::string describe() const override { return "an empty task"; }

  std::latch* unfinished = nullptr;
};

/// Outlives the workers, one of which may still be inside the latch when the wait for it ends.
class Batch {
 public:
  explicit Batch(std::size_t size) : tasks_(size), unfinished_(static_cast<std::ptrdiff_t>(size)) {
    for (EmptyTask& task : tasks_) task.unfinished = &unfinished_;
  }

  double rate_through(Executor& executor) {
    const TimePoint start = Clock::now();
    for (EmptyTask& task : tasks_) {
      if (const auto refusal = executor.submit(task)) task.refuse(*refusal);
    }
    unfinished_.wait();
    return static_cast<double>(tasks_.size()) / to_seconds(Clock::now() - start);
  }

 private:
  std::vector<EmptyTask> tasks_;
  std::latch unfinished_;
};

double rate_of_pool(std::size_t threads, std::size_t tasks) {
  Batch batch{tasks};
  Workers workers;
  NamedPool pool{workers, "bench", {.kind = PoolKind::unbounded, .max_threads = threads}};
  return batch.rate_through(*pool.open_executor({"bench"}));
}

/// Like the pools beside it, it has room for all the tasks.
double rate_of_manager(std::size_t threads, std::size_t tasks) {
  Batch batch{tasks};
  Workers workers;
  ThreadFactory factory{default_factory_settings("bench")};
  SelfTuningPool pool{workers, factory, {.shared_capacity = tasks}};
  const ConstraintRef maximum =
      pool.make_constraint(ConstraintKind::max_threads, "bench", "", {.count = threads, .queue_size = tasks});
  WorkManager manager{pool, "bench", {"bench"}, {.max_threads = maximum}};
  return batch.rate_through(manager);
}

}  // namespace
}  // namespace reeve::threads

int main(int argc, char** argv) try {
  const std::string kind = argc == 4 ? argv[1] : "";
  if (kind != "pool" && kind != "manager") throw std::invalid_argument{"the arguments are pool|manager WORKERS TASKS"};
  const auto threads = reeve::bench::count_from(argv[2]);
  const auto tasks = reeve::bench::count_from(argv[3]);
  const auto rate_of = kind == "pool" ? reeve::threads::rate_of_pool : reeve::threads::rate_of_manager;
  fmt::print("{:.0f}\n", rate_of(threads, tasks));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "executor_bench: %s\n", error.what());
  return 1;
}
