// The lines that wait for one destination. Applications share its bytes through accounts, so when it is full, the lines
// that are dropped belong to the application that has queued most. Not thread-safe.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/accounts/account_table.hpp"
#include "server/logging/log_settings.hpp"

namespace reeve {

/// How many lines of one application may wait, and what becomes of one more.
struct LogQueueing {
  std::size_t length = 65'536;
  LogOverflow overflow = LogOverflow::discard;
};

struct LogLine {
  std::chrono::system_clock::time_point time;
  std::string text;
  LogQueueing queueing;
  std::uint64_t serial = 0;  ///< set by the queue
};

class LogQueue {
 public:
  /// All that was in the queue.
  struct Contents {
    /// Moves the lines out, in the order in which they were queued.
    std::vector<LogLine> merge();

    std::vector<std::vector<LogLine>> lines_of_each_owner;
    std::map<std::string, std::uint64_t> dropped;  ///< by application; the server's own have an empty name
  };

  static accounts::Description description() { return {"log-queues", "bytes", ""}; }

  explicit LogQueue(std::size_t total_bytes = std::size_t{16} << 20U) : owners_(description(), total_bytes) {}

  /// Moves `line` into the queue and returns true, dropping the newest lines of a larger borrower if need be. Lines
  /// that came through a blocking handler are never dropped. Returns false if there is no room.
  bool try_push(const accounts::OwnerRef& owner, LogLine& line);

  /// For a line that try_push() had no room for, and that is given up.
  void count_dropped(const accounts::OwnerRef& owner);

  bool empty() const { return owners_.used() == 0; }
  Contents take_all();
  accounts::Statement statement() { return owners_.statement(); }

 private:
  struct OwnLines : accounts::Account {
    using Account::Account;

    std::vector<LogLine> lines;
  };

  bool make_room(const OwnLines& needy, std::size_t bytes);
  void count_dropped(OwnLines& owner);

  accounts::AccountTable<OwnLines> owners_;
  std::map<std::string, std::uint64_t> dropped_;
  std::uint64_t last_serial_ = 0;
};

}  // namespace reeve
