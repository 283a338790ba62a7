#include "server/resources/passivation/state_table.hpp"

#include <string_view>

namespace reeve::resources {
namespace {

constexpr std::size_t most_rows_erased_at_once = 256;

/// Erases one batch of the rows that `select` finds. Its columns are the rowid and the length of the value.
template <typename... Parameters>
StateTotals erase_batch(sqlite::Database& database, std::string_view select, const Parameters&... parameters) {
  std::vector<std::int64_t> row_ids;
  std::int64_t bytes = 0;
  for (auto row = database.query(select, parameters...);
       row_ids.size() < most_rows_erased_at_once && std::cmp_less(bytes, state_batch_bytes) && row.step();) {
    row_ids.push_back(row.integer(0));
    bytes += row.integer(1);
  }
  for (const std::int64_t row_id : row_ids) database.run("DELETE FROM states WHERE rowid = ?", row_id);
  return {std::ssize(row_ids), bytes};
}

}  // namespace

void StatePartition::read(const StateFile::Work& work) {
  const Lock lock{mutex_};
  if (!is_dropped_) file_->read(work);
}

void StatePartition::write(const StateFile::Work& work) {
  const Lock lock{mutex_};
  if (!is_dropped_) file_->write(work);
}

void StatePartition::drop() {
  {
    const Lock lock{mutex_};  // waits for a write that has begun
    is_dropped_ = true;
  }
  // In the order of their age, rows lie next to each other in the table and in one index, so a batch changes few pages.
  constexpr std::string_view select =
      "SELECT rowid, length(bytes) FROM states WHERE application = ? ORDER BY kind, last_used";
  for (bool found_some = true; found_some;) {
    file_->write(
        [&](sqlite::Database& database) { found_some = erase_batch(database, select, application_).rows > 0; });
  }
}

StateTable::StateTable(std::shared_ptr<StatePartition> partition, std::string kind, const StateTotals& found,
                       WallTime oldest)
    : partition_(std::move(partition)), kind_(std::move(kind)), count_(found.rows), oldest_(oldest) {
  account().add_on_disk(found.charge());
}

void StateTable::put(const std::vector<StoredState>& states) {
  StateTotals added{.rows = std::ssize(states)};
  for (const StoredState& state : states) added.bytes += std::ssize(state.bytes);
  // Charged first: as soon as the rows are written, expiry may erase them and give their bytes back.
  account().add_on_disk(added.charge());
  try {
    change([&](sqlite::Database& database) {
      database.require_files_in_place();
      for (const auto& [id, bytes, last_used] : states) {
        database.run("INSERT OR REPLACE INTO states VALUES (?, ?, ?, ?, ?)", partition_->application(), kind_, id,
                     to_stored(last_used), sqlite::Bytes{bytes});
      }
    });
  } catch (...) {
    account().add_on_disk(-added.charge());
    throw;
  }
}

std::optional<StoredState> StateTable::read(const std::string& id) {
  std::optional<StoredState> found;
  partition_->read([&](sqlite::Database& database) {
    auto row = database.query("SELECT bytes, last_used FROM states WHERE application = ? AND kind = ? AND id = ?",
                              partition_->application(), kind_, id);
    if (row.step()) found = StoredState{id, std::string{row.bytes(0)}, from_stored(row.integer(1))};
  });
  return found;
}

bool StateTable::erase(const std::string& id) {
  StateTotals erased;
  change([&](sqlite::Database& database) {
    erased =
        erase_batch(database, "SELECT rowid, length(bytes) FROM states WHERE application = ? AND kind = ? AND id = ?",
                    partition_->application(), kind_, id);
  });
  account().add_on_disk(-erased.charge());
  return erased.rows > 0;
}

std::int64_t StateTable::erase_older(WallTime cutoff) {
  StateTotals erased;
  change([&](sqlite::Database& database) {
    erased = erase_batch(
        database, "SELECT rowid, length(bytes) FROM states WHERE application = ? AND kind = ? AND last_used <= ?",
        partition_->application(), kind_, to_stored(cutoff));
  });
  account().add_on_disk(-erased.charge());
  return erased.rows;
}

void StateTable::change(const StateFile::Work& work) {
  // `oldest_` is set inside the transaction, so that changes update it in their own order. If the commit then fails, it
  // must not be left later than the truth, or the rows would never expire.
  std::optional<WallTime> before;
  try {
    partition_->write([&](sqlite::Database& database) {
      work(database);
      auto row =
          database.query("SELECT last_used FROM states WHERE application = ? AND kind = ? ORDER BY last_used LIMIT 1",
                         partition_->application(), kind_);
      before = oldest_.exchange(row.step() ? from_stored(row.integer(0)) : WallTime::max());
    });
  } catch (...) {
    if (before && *before < oldest_.load()) oldest_ = *before;
    throw;
  }
}

}  // namespace reeve::resources
