// The queue of one destination, and the thread that writes it. Thread-safe. No other lock is taken under its mutex.
//
// The thread takes all the lines that are queued, writes and flushes them, and sleeps if there are no more. Lines that
// cannot be queued or written are counted, and the count is written to the log as soon as that is possible.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <thread>

#include "server/logging/log_formatter.hpp"
#include "server/logging/log_queue.hpp"
#include "server/logging/log_settings.hpp"
#include "server/logging/log_sink.hpp"
#include "server/support/mutex.hpp"

namespace reeve {

class LogOutput {
 public:
  /// Throws std::system_error. It touches no file until set_destination() is called, which must come before push().
  LogOutput();
  /// Writes what is queued.
  ~LogOutput();

  /// Opens the destination anew. `formatter` writes the line that says how many lines were lost.
  void set_destination(const LogDestination& destination, const LogFormatter& formatter);
  void reopen();

  void push(const accounts::OwnerRef& owner, LogLine line);

  /// Returns false if lines that were pushed before the call are still unwritten at the deadline.
  bool flush(TimePoint deadline);

  accounts::Statement statement();

 private:
  struct Setup {
    LogDestination destination;
    LogFormatter formatter{LogHandlerSettings{}};
  };

  void run();
  /// Waits for something to do. Returns nothing when the output is being destroyed and all is written.
  std::optional<LogQueue::Contents> take_batch();
  void write(LogQueue::Contents batch);
  void write_loss_notice(const LogQueue::Contents& batch, LogSink& sink) const;

  // Only the writing thread uses these.
  Setup setup_;
  std::unique_ptr<LogSink> sink_;
  bool must_reopen_ = false;
  bool opened_before_ = false;
  bool failing_ = false;
  std::uint64_t lost_ = 0;  ///< lines of the batches that could not be written

  Mutex mutex_;
  Condition work_added_;
  Condition progressed_;
  LogQueue queue_ GUARDED_BY(mutex_);
  Setup next_setup_ GUARDED_BY(mutex_);
  bool reopen_requested_ GUARDED_BY(mutex_) = false;
  std::uint64_t batches_taken_ GUARDED_BY(mutex_) = 0;
  std::uint64_t batches_done_ GUARDED_BY(mutex_) = 0;
  bool stopping_ GUARDED_BY(mutex_) = false;

  std::thread thread_;
};

}  // namespace reeve
