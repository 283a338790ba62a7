// Where one timer's record is kept. All who may run the timer share it: the versions of an application, and perhaps the
// members of a cluster. Thread-safe.
#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "server/resources/timers/timer_record.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

struct StoredTimer {
  TimerRecord record;
  std::uint64_t revision = 0;  ///< for a store that needs it to notice a change
};

class TimerStore {
 public:
  virtual ~TimerStore() = default;

  // These two block, and throw std::runtime_error.

  /// The record is empty if none is stored.
  virtual StoredTimer read() = 0;
  /// Returns false if the record has changed since `seen` was read. After a throw, it may or may not have been stored.
  virtual bool replace(const StoredTimer& seen, const TimerRecord& wanted) = 0;

  // Whoever has a run announces it, and that ends with their process. So the others can tell a run that goes on from
  // one that was interrupted. These do not block.

  virtual void announce(const std::string& run) = 0;
  virtual void withdraw(const std::string& run) = 0;
  virtual bool is_announced(const std::string& run) const = 0;
  /// For how long a run that goes on may seem not to be announced.
  virtual Duration announcement_delay() const = 0;
};

/// The part that is common to the stores which only this process uses.
class LocalTimerStore : public TimerStore {
 public:
  void announce(const std::string& run) override {
    const Lock lock{runs_mutex_};
    runs_.insert(run);
  }

  void withdraw(const std::string& run) override {
    const Lock lock{runs_mutex_};
    runs_.erase(run);
  }

  bool is_announced(const std::string& run) const override {
    const Lock lock{runs_mutex_};
    return runs_.contains(run);
  }

  Duration announcement_delay() const override { return Duration::zero(); }

 private:
  mutable Mutex runs_mutex_;
  std::set<std::string> runs_ GUARDED_BY(runs_mutex_);
};

/// For a timer without a name.
class MemoryTimerStore : public LocalTimerStore {
 public:
  StoredTimer read() override {
    const Lock lock{mutex_};
    return {record_};
  }

  bool replace(const StoredTimer& seen, const TimerRecord& wanted) override {
    const Lock lock{mutex_};
    if (record_ != seen.record) return false;
    record_ = wanted;
    return true;
  }

 private:
  Mutex mutex_;
  TimerRecord record_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
