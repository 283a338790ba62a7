#include "server/resources/data/driver.hpp"

#include <fmt/core.h>

#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/sql_state.hpp"

namespace reeve::resources {

std::unique_ptr<Driver> make_driver(const ConnectionSettings& settings) {
  const std::string_view name = driver_name_of(settings.url);
  if (name == "sqlite") return make_sqlite_driver(settings);
  if (name == "postgresql") return make_postgresql_driver(settings);
  if (name.empty()) throw DataError{"the URL does not start with jdbc:sqlite: or jdbc:postgresql:"};
  throw DataError{fmt::format("Reeve has no driver for jdbc:{}: URLs; it has jdbc:sqlite: and jdbc:postgresql:", name)};
}

void check_parameter_count(std::size_t wanted, std::size_t given) {
  if (wanted == given) return;
  throw DataError{fmt::format("the statement has {} placeholder(s) but was given {} parameter(s)", wanted, given),
                  sql_state::wrong_parameter_count};
}

DataError error_in_batch(const DataError& error, std::size_t index) {
  return DataError{fmt::format("statement {} of the batch: {}", index + 1, error.what()), error.sql_state()};
}

DataError rolled_back_error() {
  return DataError{"nothing was committed: the transaction was rolled back, because a statement in it had failed",
                   sql_state::rolled_back};
}

DataError connection_closed_error() {
  return DataError{
      "the connection was closed after an earlier error, and any open transaction was rolled back; take a new lease",
      sql_state::connection_closed};
}

}  // namespace reeve::resources
