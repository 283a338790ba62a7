// One kind of one application's state on disk. Thread-safe. Every change is durable when it returns, since a removal
// that a power loss undid would bring an entry back. Failures throw sqlite::Error.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/sqlite/sqlite.hpp"
#include "server/support/mutex.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

class StateTable;

/// What the tables of one store share.
struct StateFile {
  explicit StateFile(const std::filesystem::path& path);
  /// Throws if the constructor would refuse the file, and changes nothing.
  static void check(const std::filesystem::path& path);

  Mutex mutex;
  sqlite::Database database GUARDED_BY(mutex);
  std::map<std::pair<std::string, std::string>, std::weak_ptr<StateTable>> tables GUARDED_BY(mutex);
};

struct StoredState {
  std::string id;
  std::string bytes;
  WallTime last_used;
};

class StateTable {
 public:
  /// With the file's mutex held.
  StateTable(std::shared_ptr<StateFile> file, std::string application, std::string kind);

  /// All or none.
  void put(const std::vector<StoredState>& states);
  std::optional<StoredState> read(const std::string& id);
  bool erase(const std::string& id);
  /// Erases some of those last used no later than `cutoff`, and says how many.
  std::int64_t erase_older(WallTime cutoff);

  /// From now on it holds nothing, and takes nothing. With the file's mutex held.
  void drop() { dropped_ = true; }

  // These do not block. Caches keep the count, so that it changes in one step with their own.
  std::size_t count() const { return dropped_ ? 0 : std::max<std::int64_t>(count_, 0); }
  void add_to_count(std::int64_t change) { count_ += change; }
  /// When the least recently used was last used; WallTime::max() when it is empty.
  WallTime oldest() const { return dropped_ ? WallTime::max() : oldest_.load(); }

 private:
  void change(const std::function<void(sqlite::Database&)>& work);
  WallTime find_oldest(sqlite::Database& database) const;

  const std::shared_ptr<StateFile> file_;
  const std::string application_;
  const std::string kind_;
  std::atomic<bool> dropped_{false};
  std::atomic<std::int64_t> count_{0};
  std::atomic<WallTime> oldest_{WallTime::max()};
};

}  // namespace reeve::resources
