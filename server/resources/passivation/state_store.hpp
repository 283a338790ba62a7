// Where the sessions and stateful beans of all applications are passivated to, and the accounts of their bytes.
// Thread-safe.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/resources/passivation/state_account.hpp"
#include "server/support/mutex.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

class StateFile;
class StatePartition;
class StateTable;

class StateStore {
 public:
  /// Creates the file if need be, and adds up what it holds. Throws if it is not a state store, is in use, or has a
  /// newer format.
  explicit StateStore(const std::filesystem::path& file, const StateLimits& limits = {},
                      WallClock system_clock = wall_now);

  /// Throws if the constructor would refuse the file, and changes nothing.
  static void check(const std::filesystem::path& file);

  /// Deletes an application's state, and discards what its remaining caches go on to write. It may take long, but other
  /// applications wait for one batch at most. No table of this application may be asked for meanwhile.
  void drop_application(const std::string& application) EXCLUDES(mutex_);

  /// The part of the store that holds one kind of an application's state. It keeps the file open.
  std::shared_ptr<StateTable> table(const std::string& application, const std::string& kind) EXCLUDES(mutex_);

  /// See StateFile::now() and StateFile::record_clock().
  WallClock clock() const;
  void record_clock();

  std::vector<accounts::Statement> statements() const { return resources_->statements(); }

 private:
  struct ApplicationTables {
    std::shared_ptr<StatePartition> partition;
    std::map<std::string, std::shared_ptr<StateTable>> by_kind;
  };

  ApplicationTables& tables_of(const std::string& application) REQUIRES(mutex_);

  const std::shared_ptr<StateFile> file_;
  const std::shared_ptr<StateResources> resources_;

  Mutex mutex_;
  std::map<std::string, ApplicationTables> applications_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
