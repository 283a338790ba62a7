#include "server/resources/data/postgresql_values.hpp"

#include <charconv>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "server/resources/data/libpq.hpp"
#include "server/resources/data/sql_state.hpp"

namespace reeve::resources {
namespace {

// The OIDs of built-in types never change. They are repeated here because libpq's package lacks their header.
namespace pg_type {
constexpr Oid inferred = 0;
constexpr Oid boolean = 16;
constexpr Oid bytea = 17;
constexpr Oid int8 = 20;
constexpr Oid int2 = 21;
constexpr Oid int4 = 23;
constexpr Oid oid = 26;
constexpr Oid float4 = 700;
constexpr Oid float8 = 701;
constexpr Oid numeric = 1700;
}  // namespace pg_type

template <typename Number>
SqlValue number_or_text(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc{} && end == text.end()) return number;
  return std::string{text};
}

Blob unescaped_bytea(const char* text) {
  std::size_t size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes{
      libpq().PQunescapeBytea(reinterpret_cast<const unsigned char*>(text), &size), libpq().PQfreemem};
  if (!bytes) throw std::bad_alloc{};
  return {std::string{reinterpret_cast<const char*>(bytes.get()), size}};
}

SqlValue postgresql_field(const PGresult* result, int column) {
  if (libpq().PQgetisnull(result, 0, column) != 0) return {};
  const char* text = libpq().PQgetvalue(result, 0, column);
  switch (libpq().PQftype(result, column)) {
    case pg_type::boolean: return std::int64_t{*text == 't' ? 1 : 0};
    case pg_type::int2:
    case pg_type::int4:
    case pg_type::int8:
    case pg_type::oid:
    case pg_type::numeric: return number_or_text<std::int64_t>(text);
    case pg_type::float4:
    case pg_type::float8: return number_or_text<double>(text);
    case pg_type::bytea: return unescaped_bytea(text);
    default: return std::string{text};
  }
}

}  // namespace

PostgresqlParameters::PostgresqlParameters(std::span<const SqlValue> parameters) {
  const auto add = [this](Oid type, const std::string* value) {
    if (value != nullptr && !std::in_range<int>(value->size()))
      throw DataError{"a parameter is larger than 2 GiB", sql_state::too_large};
    types.push_back(type);
    values.push_back(value != nullptr ? value->c_str() : nullptr);
    lengths.push_back(value != nullptr ? static_cast<int>(value->size()) : 0);
    formats.push_back(type == pg_type::bytea ? 1 : 0);
  };
  numbers.reserve(parameters.size());  // so that none moves
  for (const auto& parameter : parameters) {
    if (const auto* whole = std::get_if<std::int64_t>(&parameter)) {
      add(std::in_range<std::int32_t>(*whole) ? pg_type::int4 : pg_type::int8,
          &numbers.emplace_back(std::to_string(*whole)));
    } else if (const auto* real = std::get_if<double>(&parameter)) {
      add(pg_type::float8, &numbers.emplace_back(fmt::format("{}", *real)));
    } else if (const auto* blob = std::get_if<Blob>(&parameter)) {
      add(pg_type::bytea, &blob->bytes);
    } else {
      const auto* text = std::get_if<std::string>(&parameter);
      if (text != nullptr && text->find('\0') != std::string::npos) {
        throw DataError{fmt::format("parameter {} has a NUL byte, which PostgreSQL's text cannot hold; pass a blob",
                                    types.size() + 1),
                        sql_state::invalid_character};
      }
      add(pg_type::inferred, text);
    }
  }
}

std::vector<SqlValue> read_postgresql_row(const PGresult* result) {
  const int columns = libpq().PQnfields(result);
  std::vector<SqlValue> row;
  row.reserve(static_cast<std::size_t>(columns));
  for (int column = 0; column < columns; ++column) row.push_back(postgresql_field(result, column));
  return row;
}

SqlResult read_postgresql_summary(PGresult* result) {
  SqlResult read;
  const int columns = libpq().PQnfields(result);
  for (int column = 0; column < columns; ++column) read.columns.emplace_back(libpq().PQfname(result, column));
  // PQcmdTuples also counts the rows of a SELECT.
  const std::string_view command = libpq().PQcmdStatus(result);
  for (const char* changing : {"INSERT", "UPDATE", "DELETE", "MERGE"}) {
    if (command.starts_with(changing)) read.rows_changed = std::stoull(libpq().PQcmdTuples(result));
  }
  return read;
}

}  // namespace reeve::resources
