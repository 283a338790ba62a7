// Converts parameters and results between SqlValue and libpq's forms.
#pragma once

#include <libpq-fe.h>

#include <span>
#include <string>
#include <vector>

#include "server/resources/data/value.hpp"

namespace reeve::resources {

/// The arrays that PQsendQueryParams takes. Each parameter gets the type that a literal would: the server infers that
/// of text, so that text may stand for a date, a boolean or JSON. The arrays point into `parameters`.
struct PostgresqlParameters {
  explicit PostgresqlParameters(std::span<const SqlValue> parameters);
  PostgresqlParameters(PostgresqlParameters&&) = default;

  int size() const { return static_cast<int>(types.size()); }

  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
  std::vector<std::string> numbers;  ///< the numeric parameters as text; `values` points into these
};

/// Reads the one row of a result in single-row mode.
/// Integers, booleans and whole numerics that fit are integers. Other numerics stay text, so that no digit is lost.
std::vector<SqlValue> read_postgresql_row(const PGresult* result);

/// Reads the columns and the number of changed rows from the result that ends a statement.
SqlResult read_postgresql_summary(PGresult* result);

}  // namespace reeve::resources
