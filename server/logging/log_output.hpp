// A queue of lines for one destination, and the thread that writes them. Thread-safe; its mutex is a leaf.
//
// The thread flushes whenever the queue runs dry, and otherwise sleeps. Lines that cannot be queued or written are
// counted, and the count goes into the log when it can be written again.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/logging/log_pattern.hpp"
#include "server/logging/log_settings.hpp"
#include "server/logging/log_sink.hpp"
#include "server/support/mutex.hpp"

namespace reeve {

/// How many lines may wait, and what becomes of one more.
struct LogQueueing {
  std::size_t length = 65'536;
  LogOverflow overflow = LogOverflow::discard;
};

class LogOutput {
 public:
  /// Throws std::system_error. It touches no file until set_destination() is called, which comes before any push().
  LogOutput();
  /// Writes what is queued.
  ~LogOutput();

  /// Has the destination opened anew. `pattern` is for the output's own notices.
  void set_destination(const LogDestination& destination, const LogPattern& pattern);
  void reopen();

  void push(std::chrono::system_clock::time_point time, std::string text, LogQueueing queueing);

  /// False if lines pushed before the call are still queued at the deadline.
  bool flush(TimePoint deadline);

 private:
  struct Line {
    std::chrono::system_clock::time_point time;
    std::string text;
  };

  struct Batch {
    std::vector<Line> lines;
    std::uint64_t dropped = 0;
    bool reopen = false;
    LogDestination destination;
    LogPattern pattern{default_log_pattern};
  };

  void run();
  bool take(Batch& batch);
  void write(const Batch& batch);
  void write_notice(const Batch& batch, LogSink& sink) const;

  // The writing thread's own.
  std::optional<LogSink> sink_;
  bool opened_before_ = false;
  bool failing_ = false;
  std::uint64_t lost_ = 0;

  Mutex mutex_;
  Condition work_added_;
  Condition progressed_;
  Batch next_ GUARDED_BY(mutex_);
  std::size_t queued_bytes_ GUARDED_BY(mutex_) = 0;
  std::uint64_t batches_taken_ GUARDED_BY(mutex_) = 0;
  std::uint64_t batches_done_ GUARDED_BY(mutex_) = 0;
  bool stopping_ GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

}  // namespace reeve
