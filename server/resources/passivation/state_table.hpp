// An application's state on disk. Thread-safe. Every change is durable when it returns: if a power loss undid a
// removal, the entry would come back. Failures throw sqlite::Error.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/resources/passivation/state_account.hpp"
#include "server/resources/passivation/state_file.hpp"

namespace reeve::resources {

/// One application's part of the file.
class StatePartition {
 public:
  StatePartition(std::shared_ptr<StateFile> file, std::shared_ptr<StateResources> resources, std::string application)
      : file_(std::move(file)), application_(std::move(application)), account_(std::move(resources), application_) {}

  const std::string& application() const { return application_; }
  StateAccount& account() { return account_; }

  /// As StateFile's, but they do nothing once the partition is dropped.
  void read(const StateFile::Work& work) EXCLUDES(mutex_);
  void write(const StateFile::Work& work) EXCLUDES(mutex_);

  /// Deletes all its rows, in batches. From now on it is empty, and whatever is written to it is discarded.
  void drop() EXCLUDES(mutex_);
  bool is_dropped() const { return is_dropped_; }

 private:
  const std::shared_ptr<StateFile> file_;
  const std::string application_;
  StateAccount account_;
  std::atomic<bool> is_dropped_{false};

  /// Held while waiting for the file and using it. So however many threads an application has, it holds one place in
  /// the file's line.
  Mutex mutex_;
};

struct StoredState {
  std::string id;
  std::string bytes;
  WallTime last_used;
};

/// What some rows add up to.
struct StateTotals {
  std::int64_t rows = 0;
  std::int64_t bytes = 0;  ///< of their values

  /// What they count as in the application's account.
  std::int64_t charge() const { return bytes + rows * static_cast<std::int64_t>(state_entry_overhead); }
};

/// One kind of state in a partition, such as the sessions of one web module.
class StateTable {
 public:
  /// `found` and `oldest` describe the rows that the file has already.
  StateTable(std::shared_ptr<StatePartition> partition, std::string kind, const StateTotals& found = {},
             WallTime oldest = WallTime::max());

  StateAccount& account() const { return partition_->account(); }

  /// Writes all of them or none.
  void put(const std::vector<StoredState>& states);
  std::optional<StoredState> read(const std::string& id);
  bool erase(const std::string& id);
  /// Erases one batch of the entries that were last used at or before `cutoff`, and returns their number.
  std::int64_t erase_older(WallTime cutoff);

  // The rest does not block. The cache updates the count, so that an entry leaves one count as it joins the other.
  std::size_t count() const { return partition_->is_dropped() ? 0 : std::max<std::int64_t>(count_, 0); }
  void add_to_count(std::int64_t change) { count_ += change; }
  /// The earliest last use of any entry. It is WallTime::max() if there is none.
  WallTime oldest() const { return partition_->is_dropped() ? WallTime::max() : oldest_.load(); }

 private:
  /// Runs `work` in a transaction, and keeps `oldest_` up to date.
  void change(const StateFile::Work& work);

  const std::shared_ptr<StatePartition> partition_;
  const std::string kind_;
  std::atomic<std::int64_t> count_;
  std::atomic<WallTime> oldest_;
};

}  // namespace reeve::resources
