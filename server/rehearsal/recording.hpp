// The tasks of a period, with the configuration under which they ran. Plain values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "server/scheduler/settings.hpp"
#include "server/scheduler/task_record.hpp"

namespace reeve::rehearsal {

/// All that a configuration says about scheduling, and nothing else of it.
struct Setup {
  /// What the domain, an application or a module defines, as descriptors::scheduling_text() writes it.
  struct Scope {
    std::string application;  ///< empty for the domain
    std::string module;       ///< empty for the domain and for an application
    std::string text;

    bool operator==(const Scope&) const = default;
  };

  struct DataSource {
    std::string name;
    std::vector<std::string> jndi_names;
    std::size_t max_capacity = 1;
    Duration reserve_timeout = Duration::max();
    std::size_t max_waiters = std::numeric_limits<std::size_t>::max();
    bool has_round_trips = false;

    bool operator==(const DataSource&) const = default;
  };

  bool operator==(const Setup&) const = default;

  double cpus = 1;
  std::size_t max_threads = scheduler::PoolSettings{}.max_threads;
  std::size_t shared_capacity = scheduler::PoolSettings{}.shared_capacity;
  std::vector<Scope> scopes;  ///< the domain's first, and each application's before those of its modules
  std::vector<DataSource> data_sources;
  std::vector<std::string> named_pools;
};

/// Where tasks came from, and how a changed configuration finds their work manager.
struct Origin {
  std::string application;
  std::string work_manager;
  std::string component;
  std::string request_class;
  std::string module;
  std::string dispatch_policy;
  bool is_declared = false;  ///< false for the server's own work managers, and for one that the setup no longer has

  bool operator==(const Origin&) const = default;
};

struct Recording {
  static constexpr std::size_t most_tasks = 20'000'000;

  Setup setup;
  std::vector<Origin> origins;
  std::vector<std::string> data_sources;  ///< those that the tasks refer to
  std::vector<scheduler::TaskRecord> tasks;

  // These are on the server's clock. Every task that ended within the period is there, except `lost` of them.
  TimePoint server_started;
  TimePoint began;
  TimePoint ended;
  TimePoint changed_at;  ///< when a setting last changed
  std::uint64_t lost = 0;
  std::uint64_t earlier_tasks = 0;    ///< those before the period, which the ring no longer had
  std::vector<std::string> left_out;  ///< sentences about work that the server could not record
};

/// Adds the part that the server has given next, whose setup and lists then hold for the whole.
void append(Recording& recording, Recording next);

/// Replaces the hash of each key by a number from 1 up, so that nobody can find a key by trying likely ones.
void renumber_keys(Recording& recording);

inline std::string tasks_text(std::uint64_t count) { return std::to_string(count) + (count == 1 ? " task" : " tasks"); }

}  // namespace reeve::rehearsal
