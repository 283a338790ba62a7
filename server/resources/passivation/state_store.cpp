#include "server/resources/passivation/state_store.hpp"

#include <utility>

#include "server/resources/passivation/state_table.hpp"

namespace reeve::resources {

StateStore::StateStore(const std::filesystem::path& file, const StateLimits& limits, WallClock system_clock)
    : file_(std::make_shared<StateFile>(file, std::move(system_clock))),
      resources_(std::make_shared<StateResources>(limits)) {
  // This reads every row's header, so it is done now, when no application can be kept waiting.
  file_->read([this](sqlite::Database& database) {
    auto row = database.query(
        "SELECT application, kind, count(*), sum(length(bytes)), min(last_used) FROM states GROUP BY application, "
        "kind");
    const Lock lock{mutex_};
    while (row.step()) {
      ApplicationTables& tables = tables_of(std::string{row.bytes(0)});
      const std::string kind{row.bytes(1)};
      tables.by_kind[kind] = std::make_shared<StateTable>(
          tables.partition, kind, StateTotals{row.integer(2), row.integer(3)}, from_stored(row.integer(4)));
    }
  });
}

void StateStore::check(const std::filesystem::path& file) { StateFile::check(file); }

void StateStore::drop_application(const std::string& application) {
  std::shared_ptr<StatePartition> partition;
  {
    const Lock lock{mutex_};
    partition = tables_of(application).partition;
    applications_.erase(application);
  }
  partition->drop();
}

std::shared_ptr<StateTable> StateStore::table(const std::string& application, const std::string& kind) {
  const Lock lock{mutex_};
  ApplicationTables& tables = tables_of(application);
  std::shared_ptr<StateTable>& table = tables.by_kind[kind];
  if (!table) table = std::make_shared<StateTable>(tables.partition, kind);
  return table;
}

WallClock StateStore::clock() const {
  return [file = file_] { return file->now(); };
}

void StateStore::record_clock() { file_->record_clock(); }

StateStore::ApplicationTables& StateStore::tables_of(const std::string& application) {
  ApplicationTables& tables = applications_[application];
  if (!tables.partition) tables.partition = std::make_shared<StatePartition>(file_, resources_, application);
  return tables;
}

}  // namespace reeve::resources
