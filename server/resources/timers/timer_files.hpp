// The records of this server's named timers, each in a file APPLICATION/NAME.json. Thread-safe.
//
// Each file has a lock of its own, so no application's timer waits for another's write.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "server/resources/timers/timer_store.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class TimerFiles {
 public:
  /// The folder is created when the first record is stored.
  explicit TimerFiles(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Throws if a record has a newer format. One that is damaged stops only its own timer.
  static void check(const std::filesystem::path& folder);

  /// Both names must be fit for a file. Does not block.
  std::shared_ptr<TimerStore> open(const std::string& application, const std::string& name) EXCLUDES(mutex_);

  /// Deletes an application's records, as far as it can.
  void drop(const std::string& application) const;

 private:
  const std::filesystem::path folder_;
  Mutex mutex_;
  std::map<std::filesystem::path, std::weak_ptr<TimerStore>> open_ GUARDED_BY(mutex_);
  std::size_t open_after_sweep_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::resources
