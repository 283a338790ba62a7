// What the kernel says about threads, CPUs and memory. It decides nothing. Thread-safe; it keeps no file open.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "server/scheduler/usage.hpp"

namespace reeve::threads {

class Sensor {
 public:
  /// `root` is put before the paths in /proc and /sys from which CPUs and memory are read.
  explicit Sensor(std::string root = {}) : root_(std::move(root)) {}

  /// The smaller of the process's affinity and its tightest cgroup quota. This and free_memory() throw
  /// std::system_error if the process is out of file descriptors, since a limit might then go unseen.
  double usable_cpus() const;

  /// Bytes: the smaller of what the machine has available and what the cgroups' limits leave.
  std::optional<std::uint64_t> free_memory() const;

  /// Whether the thread is on a CPU or waiting for one. False if it has gone, and empty if the process is out of
  /// file descriptors.
  static std::optional<bool> is_runnable(scheduler::ThreadId id);

  /// How long the thread has waited for a CPU since it began. Empty if the process is out of file descriptors.
  static std::optional<Duration> cpu_wait_of(scheduler::ThreadId id);

  /// Totals since the thread began, or zeros if they cannot be read. For a thread that is on a CPU, `cpu` may lag by a
  /// kernel tick.
  static scheduler::Usage usage_of(scheduler::ThreadId id);

  /// The calling thread's totals, with no lag. `self` is its id.
  static scheduler::Usage own_usage(scheduler::ThreadId self);
  static Duration own_cpu();

 private:
  std::string root_;
};

}  // namespace reeve::threads
