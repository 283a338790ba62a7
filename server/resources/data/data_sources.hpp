// The domain's data sources, by name and JNDI name. Thread-safe.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/model/named_list.hpp"
#include "server/resources/data/data_source.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class DataSources {
 public:
  /// The tasks on `background` wait for databases, so it should give each a thread of its own.
  explicit DataSources(std::shared_ptr<threads::Executor> background, Logger log = {});
  /// Closes every source, which ends the attempts to connect that are still running.
  ~DataSources() { configure({}); }
  DataSources(const DataSources&) = delete;
  DataSources& operator=(const DataSources&) = delete;

  /// Throws std::invalid_argument for what configure() would refuse: a name used twice, or no capacity.
  static void check(const std::vector<DataSourceSettings>& sources);

  /// A source that keeps its name is reconfigured in place, and one that is no longer listed is closed. Calls of this
  /// function must not overlap.
  void configure(const std::vector<DataSourceSettings>& sources);

  /// Null if there is none.
  std::shared_ptr<DataSource> find(std::string_view name) const;

  std::vector<DataSourceStatus> status() const;
  std::vector<accounts::Statement> statements() const;

 private:
  using Index = std::map<std::string, std::shared_ptr<DataSource>, std::less<>>;

  struct Entry {
    std::string name;
    std::vector<std::string> jndi_names;
    std::shared_ptr<DataSource> source;
  };

  const std::shared_ptr<threads::Executor> background_;
  const Logger log_;

  mutable Mutex mutex_;
  Index by_name_ GUARDED_BY(mutex_);
  descriptors::NamedList<Entry> directory_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
