// What the scheduler tells operators, as plain values. Whoever shows them does the formatting.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/scheduler/histogram.hpp"
#include "server/scheduler/limit.hpp"
#include "server/scheduler/settings.hpp"

namespace reeve::scheduler {

/// One key of a work manager that shares by key. The totals begin anew once the key has been idle and is forgotten.
struct KeyStatus {
  std::string key;  ///< in printable ASCII, with other bytes as \xNN; empty for the tasks that have no key
  std::size_t pending = 0;
  std::size_t executing = 0;
  std::size_t deferred = 0;
  std::uint64_t rejected = 0;
  Duration thread_time{};
};

struct Counters {
  std::uint64_t pending = 0;
  std::uint64_t executing = 0;
  std::uint64_t deferred = 0;  ///< their tasks have ended, and they have yet to be answered
  std::uint64_t completed = 0;
  std::uint64_t rejected = 0;  ///< refused, but not as abandoned or expired
  std::uint64_t abandoned = 0;
  std::uint64_t expired = 0;
  Duration wait_time{};  ///< summed over the tasks that have started
  Duration longest_wait{};
  Duration
      oldest_wait{};  ///< how long the oldest queued task has waited so far; filled in only when the counters are read
  Duration thread_time{};  ///< summed over the tasks that have completed
  Histogram waits;
  Histogram thread_times;

  // With share-by. Both are filled in only when the counters are read, and cover all versions of the application.
  std::size_t active_keys = 0;
  std::vector<KeyStatus> heaviest_keys;  ///< the few that have the most tasks, and then the most thread time

  void count_wait(Duration wait) {
    wait_time += wait;
    longest_wait = std::max(longest_wait, wait);
    waits.add(wait);
  }

  void count_completion(Duration on_thread) {
    ++completed;
    thread_time += on_thread;
    thread_times.add(on_thread);
  }
};

/// A context class has neither share nor goal, and its work is counted under the classes that it chooses.
struct ClassStatus {
  const RequestClass* id = nullptr;  ///< distinguishes classes that have the same name
  std::string name;
  std::string application;  ///< empty for the domain's
  std::optional<int> share;
  std::optional<Duration> goal;
  std::uint64_t completed = 0;
  Duration thread_time{};
  Duration mean_response{};  ///< of recent requests, wait included
};

struct ConstraintStatus {
  const Constraint* id = nullptr;  ///< distinguishes constraints that have the same name
  std::string name;
  std::string application;  ///< empty for the domain's
  ConstraintKind kind = ConstraintKind::max_threads;
  std::optional<std::size_t> count;
  std::size_t queue_size = 0;
  std::size_t in_use = 0;  ///< running; for a capacity, waiting and deferred too
  std::size_t waiting = 0;
};

struct WorkManagerStatus {
  std::string name;
  std::string application;
  Counters counters;
};

struct Holder {
  std::string application;
  std::string work_manager;
  std::size_t count = 0;
};

/// The limit that holds a work manager back now. If there are several, one that refuses work is named first.
struct Diagnosis {
  Limit limit = Limit::none;
  std::string constraint;  ///< its name, where the limit is a constraint's or a data source's
  std::string key;         ///< as in KeyStatus, where the limit holds back one key
  std::size_t in_use = 0;  ///< for the CPUs, the load rounded up; for the reserve, the pool's busy threads
  std::size_t allowed = 0;
  std::size_t deferred = 0;     ///< for a capacity, how many of the places in use are those of deferred requests
  std::vector<Holder> holders;  ///< largest first
  Counters counters;
};

/// Decisions that have the same reason and follow each other closely are merged into one.
struct SizingDecision {
  enum class Reason : std::uint8_t {
    grew_for_work,  ///< work could start and no thread was idle
    grew_to_minimum,
    shrank_idle,
    retired,  ///< a thread ended so that a library can unload
    held_by_cpus,
    held_by_ceiling,
    held_by_reserve,
    held_by_memory,
    thread_failure,
  };

  Reason reason = Reason::grew_for_work;
  TimePoint first;
  TimePoint last;
  std::uint64_t times = 0;
  std::size_t threads = 0;  ///< after the last of them
  double load = 0;
};

/// A phrase for operators, such as "grew: work could start and no thread was idle".
std::string_view describe(SizingDecision::Reason reason);

/// All of it is from the same moment.
struct PoolStatus {
  PoolSettings settings;
  std::size_t threads = 0;
  std::size_t idle = 0;
  std::size_t busy = 0;
  std::size_t orphaned = 0;  ///< of the busy threads, those whose work manager has been closed
  std::size_t queued = 0;
  std::uint64_t completed = 0;
  double cpus = 0;  ///< usable ones; a quota may give a fraction
  double load = 0;  ///< how many CPUs the running work wants
  std::vector<ClassStatus> classes;
  std::vector<ConstraintStatus> constraints;
  std::vector<WorkManagerStatus> work_managers;
  std::vector<SizingDecision> decisions;  ///< oldest first
};

}  // namespace reeve::scheduler
