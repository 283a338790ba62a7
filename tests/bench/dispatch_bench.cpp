// Prints the nanoseconds that the scheduler's policy takes for one request: the calls that the pool makes under its
// lock to admit, start and finish it. There is one thread, and the scheduler's clock is virtual.
//
//   dispatch_bench WORK-MANAGERS REQUESTS [unrecorded]
//
// The requests are dealt out evenly, and each comes again when it ends. With "unrecorded" there is no TaskLog.
#include <cstdio>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "server/scheduler/scheduler.hpp"
#include "tests/bench/arguments.hpp"

namespace reeve::scheduler {
namespace {

constexpr std::size_t dispatches = 1'000'000;
constexpr Duration handler_time = std::chrono::microseconds{2};

struct RepeatingRequest final : Schedulable {
  WorkManagerState* manager = nullptr;
};

class ClosedLoop {
 public:
  ClosedLoop(std::size_t managers, std::size_t requests, bool is_recorded)
      : requests_(requests), scheduler_({.shared_capacity = 2 * requests}, 2, is_recorded ? &log_ : nullptr) {
    scheduler_.advance(now_);
    std::vector<WorkManagerState*> states(managers);
    for (std::size_t i = 0; i < managers; ++i)
      states[i] = &scheduler_.add_work_manager("bench", {std::to_string(i)}, {});
    for (std::size_t i = 0; i < requests; ++i) {
      requests_[i].manager = states[i % managers];
      admit(requests_[i]);
    }
  }

  double nanoseconds_each() {
    const TimePoint start = Clock::now();
    for (std::size_t i = 0; i < dispatches; ++i) dispatch();
    return 1e9 * to_seconds(Clock::now() - start) / dispatches;
  }

 private:
  void admit(RepeatingRequest& task) {
    if (const auto refusal = scheduler_.admit(*task.manager, task)) {
      throw std::runtime_error{fmt::format("a request was refused: {}", describe(*refusal))};
    }
  }

  void dispatch() {
    Run* run = scheduler_.start({}, refused_);
    if (run == nullptr) throw std::runtime_error{"nothing could start, although nothing runs"};
    release_lock();

    auto& task = static_cast<RepeatingRequest&>(*run->task);
    scheduler_.advance(now_ += handler_time);
    scheduler_.finish(*run, run->measure ? std::optional{Usage{.cpu = handler_time}} : std::nullopt);

    scheduler_.advance(now_ += handler_time);
    admit(task);
    release_lock();
  }

  /// What the pool asks before it lets go of the lock: whether to wake a worker, and when to wake the monitor.
  void release_lock() {
    scheduler_.can_start();
    scheduler_.tick_interval();
  }

  std::vector<RepeatingRequest> requests_;
  TaskLog log_{Clock::now()};
  Scheduler scheduler_;
  Refusals refused_;
  TimePoint now_ = Clock::now();
};

}  // namespace
}  // namespace reeve::scheduler

int main(int argc, char** argv) try {
  const bool is_unrecorded = argc == 4 && std::string{argv[3]} == "unrecorded";
  if (argc != 3 && !is_unrecorded) throw std::invalid_argument{"the arguments are WORK-MANAGERS REQUESTS [unrecorded]"};
  reeve::scheduler::ClosedLoop loop{reeve::bench::count_from(argv[1]), reeve::bench::count_from(argv[2]),
                                    !is_unrecorded};
  loop.nanoseconds_each();  // the scheduler learns what the requests cost
  fmt::print("{:.1f}\n", loop.nanoseconds_each());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "dispatch_bench: %s\n", error.what());
  return 1;
}
