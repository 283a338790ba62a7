#include "server/containers/web/sessions/session_table.hpp"

#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <reeve/detail/wire.hpp>

#include "server/containers/boundary/call.hpp"

namespace reeve::containers {
namespace {

using SqlValues = std::vector<resources::SqlValue>;

/// The pieces of SQL that differ between the databases.
struct SqlDialect {
  std::string_view now;  ///< in milliseconds since 1970
  std::string_view bytes_type;
  /// Takes two names. Gives what qualifies the name of the first table that exists: its schema and a dot, or nothing.
  std::string_view find_schema;
  std::string_view lock_row;
  /// Two servers that each waited for several rows could deadlock. A row that is locked is being written anyway.
  std::string_view skip_locked_rows;
};

SqlDialect dialect_of(const resources::ConnectionLease& lease) {
  if (lease.product() == "sqlite") {
    return {.now = "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
            .bytes_type = "BLOB",
            .find_schema = "SELECT '' FROM sqlite_master WHERE name IN (?, ?)",
            .lock_row = "",
            .skip_locked_rows = ""};
  }
  return {.now = "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)",
          .bytes_type = "BYTEA",
          .find_schema =
              "SELECT CAST(CAST(relnamespace AS regnamespace) AS TEXT) || '.' FROM pg_class "
              "WHERE oid = coalesce(to_regclass(?), to_regclass(?))",
          .lock_row = " FOR UPDATE",
          .skip_locked_rows = " FOR UPDATE SKIP LOCKED"};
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

/// Refuses a session that could be stored but never read again.
resources::Blob packed_attributes(const SessionRow& row, const resources::ConnectionLease& lease) {
  constexpr std::size_t rest_of_result = 256;
  resources::Blob packed{wire::pack(row.attributes)};
  if (packed.bytes.size() + rest_of_result <= lease.max_result_size()) return packed;
  throw Failure{REEVE_FAILED, fmt::format("the session would have {} bytes, which is too much for its data source's "
                                          "max-result-size of {}",
                                          packed.bytes.size(), lease.max_result_size())};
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

// The catalogue is asked first, since a statement that fails would end a handler's transaction. The schema in which
// the tables were last found comes first, since a handler may have changed the connection's search path.
bool SessionTable::exists(Lease& lease) {
  if (is_checked_) return true;
  resources::SqlResult schemas =
      lease.execute(dialect_of(lease).find_schema, SqlValues{qualified("_format"), name_ + "_format"});
  if (schemas.rows.empty()) return false;
  {
    const Lock lock{mutex_};
    schema_ = column_as<std::string>(schemas.rows.front().at(0));
  }
  const std::int64_t found = only_number(lease.execute("SELECT max(format) FROM " + qualified("_format")));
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
  exists(lease);  // to learn their schema
}

std::string SessionTable::qualified(std::string_view suffix) const {
  const Lock lock{mutex_};
  return fmt::format(R"({}"{}{}")", schema_, name_, suffix);
}

std::optional<SessionRow> SessionTable::select(Lease& lease, const std::string& id, std::string_view lock) const {
  resources::SqlResult result = lease.execute(
      fmt::format(
          R"(SELECT version, attributes FROM {} WHERE id = ? AND application = ? AND module = ? AND expires_at > {}{})",
          qualified(), dialect_of(lease).now, lock),
      SqlValues{id, application_, module_});
  if (result.rows.empty()) return std::nullopt;
  SqlValues& row = result.rows.front();
  return SessionRow{id, column_as<std::int64_t>(row.at(0)),
                    wire::Reader{column_as<resources::Blob>(row.at(1)).bytes}.next<SessionAttributes>()};
}

void SessionTable::insert(Lease& lease, const SessionRow& row) const {
  lease.execute(fmt::format(R"(INSERT INTO {} (id, application, module, version, expires_at, attributes) )"
                            "VALUES (?, ?, ?, ?, {} + ?, ?)",
                            qualified(), dialect_of(lease).now),
                SqlValues{row.id, application_, module_, row.version, lifetime_ms_, packed_attributes(row, lease)});
}

bool SessionTable::replace(Lease& lease, const std::string& id, SessionRow& row) const {
  const resources::SqlResult result =
      lease.execute(fmt::format(R"(UPDATE {0} SET id = ?, attributes = ?, version = version + 1, expires_at = {1} + ? )"
                                "WHERE id = ? AND version = ? AND expires_at > {1}",
                                qualified(), dialect_of(lease).now),
                    SqlValues{row.id, packed_attributes(row, lease), lifetime_ms_, id, row.version});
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
  lease.execute(fmt::format(R"(DELETE FROM {} WHERE application = ? AND module = ? AND id IN ({}))", qualified(), list),
                parameters);
}

void SessionTable::refresh(Lease& lease, std::span<const std::string> ids) const {
  const SqlDialect dialect = dialect_of(lease);
  SqlValues parameters{lifetime_ms_, application_, module_};
  const std::string list = bind_ids(parameters, ids);
  lease.execute(fmt::format(R"(UPDATE {0} SET expires_at = {1} + ? WHERE id IN (SELECT id FROM {0} )"
                            "WHERE application = ? AND module = ? AND id IN ({2}) AND expires_at > {1}{3})",
                            qualified(), dialect.now, list, dialect.skip_locked_rows),
                parameters);
}

std::size_t SessionTable::erase_expired(Lease& lease, std::size_t most) const {
  const SqlDialect dialect = dialect_of(lease);
  return lease
      .execute(fmt::format(R"(DELETE FROM {0} WHERE id IN (SELECT id FROM {0} WHERE expires_at <= {1} LIMIT {2}{3}))",
                           qualified(), dialect.now, most, dialect.skip_locked_rows))
      .rows_changed;
}

std::int64_t SessionTable::count(Lease& lease) const {
  return only_number(
      lease.execute(fmt::format(R"(SELECT count(*) FROM {} WHERE application = ? AND module = ? AND expires_at > {})",
                                qualified(), dialect_of(lease).now),
                    SqlValues{application_, module_}));
}

}  // namespace reeve::containers
