// One running version's use of the domain's data sources. Thread-safe.
#pragma once

#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <utility>

#include "server/accounts/statement.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {
struct Borrower;
class ConnectionLease;
class DataSource;
}  // namespace reeve::resources

namespace reeve::containers {

class DataSourceClient {
 public:
  explicit DataSourceClient(accounts::Owner owner) : owner_(std::move(owner)) {}

  /// What to give `source` with a call, so that cancel() reaches that call.
  resources::Borrower borrower_for(const std::shared_ptr<resources::DataSource>& source) EXCLUDES(mutex_);

  /// Blocks. Throws resources::DataError.
  resources::ConnectionLease lease(const std::shared_ptr<resources::DataSource>& source, std::string label)
      EXCLUDES(mutex_);

  /// Cancels the version's statements and its waits for a connection, takes back its leases, and closes its accounts.
  /// Later leases are refused. Does not block.
  void cancel() EXCLUDES(mutex_);

  /// Allows new leases after cancel(), so that the stop hooks of a version that was forced can use a database.
  void resume() EXCLUDES(mutex_);

 private:
  const accounts::Owner owner_;

  Mutex mutex_;
  std::stop_source cancellation_ GUARDED_BY(mutex_);
  std::set<std::shared_ptr<resources::DataSource>> used_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
