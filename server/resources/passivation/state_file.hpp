// The database that all applications passivate their state to. Thread-safe. Failures throw sqlite::Error.
//
// One thread uses it at a time, in the order in which they asked. Each use is short: whoever has much to write or to
// delete does it in batches, and goes to the back of the line between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>

#include "server/sqlite/sqlite.hpp"
#include "server/support/mutex.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

/// A batch ends once it has written or deleted this much.
inline constexpr std::size_t state_batch_bytes = std::size_t{4} << 20U;

class StateFile {
 public:
  using Work = std::function<void(sqlite::Database&)>;

  StateFile(const std::filesystem::path& path, WallClock system_clock);

  /// Throws if the constructor would refuse the file, and changes nothing.
  static void check(const std::filesystem::path& path);

  void read(const Work& work);

  /// Runs `work` in a transaction, which is durable when this returns.
  void write(const Work& work);

  /// The clock by which entries age. It runs with the steady clock, so setting the system's clock does not age them.
  /// The file records how far it is from the system's clock, so it also runs on while the server is down. Does not
  /// block.
  WallTime now() const { return opened_at_ + (Clock::now() - opened_at_steady_); }

  /// Records that distance, if the system's clock has been set since the last write.
  void record_clock();

 private:
  class Turn;

  Duration system_clock_lead() const { return system_clock_() - now(); }
  bool has_clock_been_set() const;

  const WallClock system_clock_;
  TimePoint opened_at_steady_;
  WallTime opened_at_;

  // These two belong to the thread whose turn it is.
  sqlite::Database database_;
  Duration recorded_lead_{};

  Mutex mutex_;
  Condition turn_ended_;
  std::uint64_t next_ticket_ GUARDED_BY(mutex_) = 0;
  std::uint64_t current_ticket_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::resources
