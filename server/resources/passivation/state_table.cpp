#include "server/resources/passivation/state_table.hpp"

namespace reeve::resources {
namespace {

constexpr sqlite::Format state_format{"state store", 0x52767374, 1, R"(
  CREATE TABLE states (application TEXT, kind TEXT, id TEXT, last_used INTEGER, bytes BLOB,
                       PRIMARY KEY (application, kind, id));
  CREATE INDEX states_by_age ON states (application, kind, last_used);
)"};

}  // namespace

StateFile::StateFile(const std::filesystem::path& path) : database(path, state_format) {}

void StateFile::check(const std::filesystem::path& path) { sqlite::Database::check(path, state_format); }

StateTable::StateTable(std::shared_ptr<StateFile> file, std::string application, std::string kind)
    : file_(std::move(file)), application_(std::move(application)), kind_(std::move(kind)) {
  file_->mutex.assume_held();
  oldest_ = find_oldest(file_->database);
  auto row =
      file_->database.query("SELECT count(*) FROM states WHERE application = ? AND kind = ?", application_, kind_);
  if (row.step()) count_ = row.integer(0);
}

void StateTable::put(const std::vector<StoredState>& states) {
  change([&](sqlite::Database& database) {
    for (const auto& [id, bytes, last_used] : states) {
      database.run("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?, ?)", application_, kind_, id,
                   to_stored(last_used), sqlite::Bytes{bytes});
    }
  });
}

std::optional<StoredState> StateTable::read(const std::string& id) {
  const Lock lock{file_->mutex};
  auto row = file_->database.query("SELECT bytes, last_used FROM states WHERE application = ? AND kind = ? AND id = ?",
                                   application_, kind_, id);
  if (dropped_ || !row.step()) return std::nullopt;
  return StoredState{id, std::string{row.bytes(0)}, from_stored(row.integer(1))};
}

bool StateTable::erase(const std::string& id) {
  bool erased = false;
  change([&](sqlite::Database& database) {
    erased =
        database.run("DELETE FROM states WHERE application = ? AND kind = ? AND id = ?", application_, kind_, id) != 0;
  });
  return erased;
}

std::int64_t StateTable::erase_older(WallTime cutoff) {
  std::int64_t erased = 0;
  change([&](sqlite::Database& database) {
    erased = database.run(
        "DELETE FROM states WHERE rowid IN "
        "(SELECT rowid FROM states WHERE application = ? AND kind = ? AND last_used <= ? LIMIT 1000)",
        application_, kind_, to_stored(cutoff));
  });
  return erased;
}

void StateTable::change(const std::function<void(sqlite::Database&)>& work) {
  const Lock lock{file_->mutex};
  if (dropped_) return;
  sqlite::Database& database = file_->database;
  WallTime oldest;
  database.transact(sqlite::Durability::power_loss, [&] {
    file_->mutex.assume_held();
    work(database);
    oldest = find_oldest(database);
  });
  oldest_ = oldest;
}

WallTime StateTable::find_oldest(sqlite::Database& database) const {
  auto row =
      database.query("SELECT last_used FROM states WHERE application = ? AND kind = ? ORDER BY last_used LIMIT 1",
                     application_, kind_);
  return row.step() ? from_stored(row.integer(0)) : WallTime::max();
}

}  // namespace reeve::resources
