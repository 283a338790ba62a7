// What a work item threw, while the application still holds the item and may yet call get(). If it does not do so soon,
// the exception is written to the log, once. Thread-safe.
#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <utility>

#include "server/io/alarm.hpp"
#include "server/support/call_context.hpp"
#include "server/support/log.hpp"

namespace reeve::containers {

class UntakenFailure {
 public:
  static constexpr std::chrono::seconds time_to_take{2};

  UntakenFailure(io::AlarmClock& alarms, Logger log, std::string text)
      : log_(std::move(log)), text_(std::move(text)), alarm_(alarms, [this] { report(); }) {
    alarm_.set(alarms.now() + time_to_take);
  }

  /// The application has dropped the item, so it will never ask.
  ~UntakenFailure() { report(); }
  UntakenFailure(const UntakenFailure&) = delete;
  UntakenFailure& operator=(const UntakenFailure&) = delete;

  void note_taken() { is_settled_ = true; }

 private:
  void report() {
    if (is_settled_.exchange(true)) return;
    const CallScope scope{context_};
    log_.warn("work threw, and nobody has asked for its result: {}", text_);
  }

  const Logger log_;
  const std::string text_;
  const CallContext context_ = CallContext::current().with_naming(nullptr);  ///< the work's, for the log
  std::atomic<bool> is_settled_{false};
  io::Alarm alarm_;  ///< last, so that its callback has returned before the rest is destroyed
};

}  // namespace reeve::containers
