// Sums refused requests up, so that overload is one line now and then and not one for each request. Thread-safe.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "server/io/alarm.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class RefusalLog {
 public:
  RefusalLog(io::AlarmClock& clock, Logger log)
      : clock_(clock), log_(std::move(log)), alarm_(clock, [this] { write(); }) {}
  ~RefusalLog() {
    alarm_.cancel();
    write();
  }

  void count(std::string_view application, std::string_view work_manager, std::string_view reason) EXCLUDES(mutex_);

 private:
  /// The first line comes soon; while the overload lasts, the later ones come seldom.
  static constexpr std::chrono::seconds first_line_after{2};
  static constexpr std::chrono::seconds between_lines{30};
  static constexpr std::size_t most_lines = 100;
  static constexpr std::size_t longest_reason = 500;

  void write() EXCLUDES(mutex_);

  io::AlarmClock& clock_;
  const Logger log_;
  Mutex mutex_;
  std::map<std::tuple<std::string, std::string, std::string>, std::uint64_t, std::less<>> counts_ GUARDED_BY(mutex_);
  TimePoint since_ GUARDED_BY(mutex_);
  TimePoint quiet_until_ GUARDED_BY(mutex_);
  io::Alarm alarm_;
};

}  // namespace reeve::containers
