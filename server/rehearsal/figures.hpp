// What became of a number of tasks. The same class sums up recorded tasks and rehearsed ones.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/scheduler/task_record.hpp"

namespace reeve::rehearsal {

struct Summary {
  std::uint64_t completed = 0;
  std::uint64_t refused = 0;  ///< also those that expired, or whose client left
  // The rest is of the completed tasks. A response is the wait in the queue and the time on the thread.
  double mean_wait_ms = 0;
  double p99_wait_ms = 0;
  double mean_response_ms = 0;
  double p99_response_ms = 0;
  double mean_lease_wait_ms = 0;
  double thread_time_ms = 0;
  std::string_view limit = "none";  ///< the one that refused or delayed most tasks

  double refused_percent() const {
    return refused > 0 ? 100.0 * static_cast<double>(refused) / static_cast<double>(completed + refused) : 0;
  }
};

/// The limit that refused the task, or held it back for over a millisecond. Empty if none did.
std::string_view limit_that_bound(const scheduler::TaskRecord& task);

class Figures {
 public:
  void add(const scheduler::TaskRecord& task);
  void add(const Figures& other);
  Summary summary() const;

 private:
  std::vector<float> waits_ms_;
  std::vector<float> responses_ms_;
  double lease_wait_ms_ = 0;
  double thread_time_ms_ = 0;
  std::uint64_t refused_ = 0;
  std::map<std::string_view, std::uint64_t> limits_;
};

struct ManagerName {
  std::string application;
  std::string work_manager;

  auto operator<=>(const ManagerName&) const = default;
};

struct ManagerSummary {
  Summary all;
  std::map<std::string, Summary> components;
};

using Summaries = std::map<ManagerName, ManagerSummary>;

/// The figures of each component of each work manager.
class FigureTable {
 public:
  /// The result lives as long as the table.
  Figures& of(const ManagerName& manager, const std::string& component) { return figures_[manager][component]; }
  /// Leaves out whatever has no task.
  Summaries summaries() const;

 private:
  std::map<ManagerName, std::map<std::string, Figures>> figures_;
};

}  // namespace reeve::rehearsal
