#include "server/scheduler/task_log.hpp"

#include <gmock/gmock.h>

namespace reeve::scheduler {
namespace {

void add_records(TaskLog& log, std::size_t count) {
  for (std::size_t added = 0; added < count; ++added) {
    const std::uint64_t position = log.end();
    log.add().serial = position;
  }
}

TEST(TaskLogs, KeepTheLatestAndTellEarlierRecordsFromThoseLostWhileCopying) {
  TaskLog log{TimePoint{}};
  add_records(log, TaskLog::capacity + 5);
  TaskLogExcerpt excerpt;
  log.copy_tasks(2, excerpt);
  add_records(log, 9);
  log.copy_tasks(TaskLog::capacity, excerpt);

  EXPECT_EQ(std::pair(excerpt.overwritten, excerpt.lost), std::pair(5UL, 7UL));
  EXPECT_EQ(excerpt.next, log.end());
  ASSERT_EQ(excerpt.tasks.size(), TaskLog::capacity + 2);
  EXPECT_EQ(std::tuple(excerpt.tasks[1].serial, excerpt.tasks[2].serial, excerpt.tasks.back().serial),
            std::tuple(6UL, 14UL, log.end() - 1));
}

TEST(TaskLogs, NameABoundedNumberOfOrigins) {
  TaskLog log{TimePoint{}};
  for (std::uint32_t index = 1; index < TaskLog::most_origins; ++index) {
    ASSERT_EQ(log.index_of({.component = std::to_string(index)}), index);
  }
  EXPECT_EQ(log.index_of({.component = "one more"}), 0);
  EXPECT_EQ(log.index_of({.component = "7"}), 7);
}

}  // namespace
}  // namespace reeve::scheduler
