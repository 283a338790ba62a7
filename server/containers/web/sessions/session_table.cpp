#include "server/containers/web/sessions/session_table.hpp"

#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <reeve/detail/wire.hpp>

namespace reeve::containers {
namespace {

using SqlValues = std::vector<resources::SqlValue>;

/// The pieces of SQL that differ between the databases.
struct SqlDialect {
  std::string_view now;  ///< in milliseconds since 1970
  std::string_view bytes_type;
  std::string_view count_tables_named;
  std::string_view lock_row;
  /// Two servers that each waited for several rows could deadlock. A row that is locked is being written anyway.
  std::string_view lock_free_rows;
};

SqlDialect dialect_of(const resources::ConnectionLease& lease) {
  if (lease.product() == "sqlite") {
    return {.now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
            .bytes_type = "BLOB",
            .count_tables_named = "SELECT count(*) FROM sqlite_master WHERE name = ?",
            .lock_row = "",
            .lock_free_rows = ""};
  }
  return {.now = "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)",
          .bytes_type = "BYTEA",
          .count_tables_named = "SELECT count(to_regclass(?))",
          .lock_row = " FOR UPDATE",
          .lock_free_rows = " FOR UPDATE SKIP LOCKED"};
}

template <typename Type>
Type& column_as(resources::SqlValue& value) {
  if (auto* typed = std::get_if<Type>(&value)) return *typed;
  throw resources::DataError{"a table of sessions holds a value of the wrong type"};
}

std::int64_t only_number(resources::SqlResult result) { return column_as<std::int64_t>(result.rows.at(0).at(0)); }

/// Appends the ids to `parameters`, and returns a placeholder for each.
std::string bind_ids(SqlValues& parameters, std::span<const std::string> ids) {
  parameters.insert(parameters.end(), ids.begin(), ids.end());
  return fmt::format("{}", fmt::join(std::vector<char>(ids.size(), '?'), ", "));
}

/// The lease may be a handler's, so a failure must not leave the transaction open.
void run_transaction(resources::ConnectionLease& lease, const std::function<void()>& statements) {
  lease.begin();
  try {
    statements();
    lease.commit();
  } catch (const std::exception&) {
    lease.rollback();
    throw;
  }
}

}  // namespace

SessionTable::SessionTable(std::string name, std::string application, std::string module,
                           std::chrono::milliseconds lifetime)
    : name_(std::move(name)),
      application_(std::move(application)),
      module_(std::move(module)),
      lifetime_ms_(lifetime.count()) {}

// The catalogue is asked first, since a statement that fails would end a handler's transaction.
bool SessionTable::exists(Lease& lease) {
  if (is_checked_) return true;
  if (only_number(lease.execute(dialect_of(lease).count_tables_named, SqlValues{name_ + "_format"})) == 0) return false;
  const std::int64_t found = only_number(lease.execute(fmt::format("SELECT max(format) FROM {}_format", name_)));
  if (found != format) {
    throw resources::DataError{fmt::format("the table {} has format {}{}; this one reads format {}", name_, found,
                                           found > format ? ", written by a newer Reeve" : "", format)};
  }
  is_checked_ = true;
  return true;
}

void SessionTable::create_if_absent(Lease& lease) {
  if (exists(lease)) return;
  static constexpr std::string_view schema = R"(
    CREATE TABLE {0}_format (format INTEGER NOT NULL);
    INSERT INTO {0}_format VALUES ({1});
    CREATE TABLE "{0}" (id TEXT PRIMARY KEY, application TEXT NOT NULL, module TEXT NOT NULL,
                        version BIGINT NOT NULL, expires_at BIGINT NOT NULL, attributes {2} NOT NULL);
    CREATE INDEX {0}_expiry ON "{0}" (expires_at))";
  try {
    run_transaction(lease, [&] { lease.execute(fmt::format(schema, name_, format, dialect_of(lease).bytes_type)); });
  } catch (const resources::DataError& error) {
    if (exists(lease)) return;  // another thread or server was first
    throw resources::DataError{fmt::format("cannot create the table {}: {}", name_, error.what()), error.sql_state()};
  }
  is_checked_ = true;
}

std::optional<SessionRow> SessionTable::select(Lease& lease, const std::string& id, std::string_view lock) const {
  resources::SqlResult result = lease.execute(
      fmt::format(
          R"(SELECT version, attributes FROM "{}" WHERE id = ? AND application = ? AND module = ? AND expires_at > {}{})",
          name_, dialect_of(lease).now, lock),
      SqlValues{id, application_, module_});
  if (result.rows.empty()) return std::nullopt;
  SqlValues& row = result.rows.front();
  return SessionRow{id, column_as<std::int64_t>(row.at(0)),
                    wire::Reader{column_as<resources::Blob>(row.at(1)).bytes}.next<SessionAttributes>()};
}

void SessionTable::insert(Lease& lease, const SessionRow& row) const {
  lease.execute(
      fmt::format(R"(INSERT INTO "{}" (id, application, module, version, expires_at, attributes) )"
                  "VALUES (?, ?, ?, ?, {} + ?, ?)",
                  name_, dialect_of(lease).now),
      SqlValues{row.id, application_, module_, row.version, lifetime_ms_, resources::Blob{wire::pack(row.attributes)}});
}

bool SessionTable::replace(Lease& lease, const std::string& id, SessionRow& row) const {
  const resources::SqlResult result = lease.execute(
      fmt::format(R"(UPDATE "{0}" SET id = ?, attributes = ?, version = version + 1, expires_at = {1} + ? )"
                  "WHERE id = ? AND version = ? AND expires_at > {1}",
                  name_, dialect_of(lease).now),
      SqlValues{row.id, resources::Blob{wire::pack(row.attributes)}, lifetime_ms_, id, row.version});
  if (result.rows_changed == 0) return false;
  ++row.version;
  return true;
}

std::optional<SessionRow> SessionTable::update(Lease& lease, const std::string& id,
                                               const std::function<void(SessionRow&)>& change) const {
  std::optional<SessionRow> row;
  run_transaction(lease, [&] {
    row = select(lease, id, dialect_of(lease).lock_row);
    if (!row) return;
    change(*row);
    if (!replace(lease, id, *row)) row.reset();
  });
  return row;
}

void SessionTable::erase(Lease& lease, std::span<const std::string> ids) const {
  SqlValues parameters{application_, module_};
  const std::string list = bind_ids(parameters, ids);
  lease.execute(fmt::format(R"(DELETE FROM "{}" WHERE application = ? AND module = ? AND id IN ({}))", name_, list),
                parameters);
}

void SessionTable::refresh(Lease& lease, std::span<const std::string> ids) const {
  const SqlDialect dialect = dialect_of(lease);
  SqlValues parameters{lifetime_ms_, application_, module_};
  const std::string list = bind_ids(parameters, ids);
  lease.execute(fmt::format(R"(UPDATE "{0}" SET expires_at = {1} + ? WHERE id IN (SELECT id FROM "{0}" )"
                            "WHERE application = ? AND module = ? AND id IN ({2}) AND expires_at > {1}{3})",
                            name_, dialect.now, list, dialect.lock_free_rows),
                parameters);
}

std::size_t SessionTable::erase_expired(Lease& lease, std::size_t most) const {
  const SqlDialect dialect = dialect_of(lease);
  return lease
      .execute(
          fmt::format(R"(DELETE FROM "{0}" WHERE id IN (SELECT id FROM "{0}" WHERE expires_at <= {1} LIMIT {2}{3}))",
                      name_, dialect.now, most, dialect.lock_free_rows))
      .rows_changed;
}

std::int64_t SessionTable::count(Lease& lease) const {
  return only_number(
      lease.execute(fmt::format(R"(SELECT count(*) FROM "{}" WHERE application = ? AND module = ? AND expires_at > {})",
                                name_, dialect_of(lease).now),
                    SqlValues{application_, module_}));
}

}  // namespace reeve::containers
