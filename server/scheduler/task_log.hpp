// A ring of the tasks that have ended most recently, from which `reeve record` and `reeve rehearse` read. Not
// thread-safe.
//
// A record's *position* is the number of records that were added before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/lease_bound.hpp"
#include "server/scheduler/task_record.hpp"

namespace reeve::scheduler {

/// A copy of some of the records, with what they refer to.
struct TaskLogExcerpt {
  std::vector<TaskRecord> tasks;           ///< in the order in which they ended
  std::vector<const TaskOrigin*> origins;  ///< they live as long as the log
  std::vector<std::string> data_sources;
  std::uint64_t next = 0;         ///< the position after the last of `tasks`
  std::uint64_t overwritten = 0;  ///< records that were asked for, and had gone before the first of `tasks` was copied
  std::uint64_t lost = 0;         ///< those that went after that
  TimePoint created_at;           ///< of the log, which tells one server's positions from another's
  TimePoint changed_at;           ///< when a setting that affects scheduling last changed
};

class TaskLog {
 public:
  static constexpr std::size_t capacity = std::size_t{1} << 17U;
  static constexpr std::size_t most_origins = 16384;
  static constexpr std::size_t most_data_sources = 1024;

  /// The ring's pages are not touched until they are needed.
  explicit TaskLog(TimePoint now) : created_at_(now) { ring_.reserve(capacity); }

  /// Past the limit, every new origin gets the index 0, whose fields are empty.
  std::uint32_t index_of(TaskOrigin origin);
  /// As TaskRecord::data_source.
  std::uint16_t number_of(const LeaseSource& source, TimePoint now);

  /// Returns the new record, to be filled in.
  TaskRecord& add();
  void note_change(TimePoint now) { changed_at_ = now; }

  std::uint64_t end() const { return end_; }
  /// Adds up to `most` records from the position `into.next` on, and moves that past them.
  void copy_tasks(std::size_t most, TaskLogExcerpt& into) const;
  /// Fills in what the records refer to, and the log's times.
  void copy_metadata(TaskLogExcerpt& into) const;

 private:
  struct KnownSource {
    std::string name;
    std::size_t connections;
  };

  const TimePoint created_at_;
  std::vector<TaskRecord> ring_;
  std::uint64_t end_ = 0;
  std::map<TaskOrigin, std::uint32_t> origins_{{TaskOrigin{}, 0}};
  std::vector<KnownSource> data_sources_;
  TimePoint changed_at_;
};

}  // namespace reeve::scheduler
