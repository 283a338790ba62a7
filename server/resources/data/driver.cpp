#include "server/resources/data/driver.hpp"

#include <fmt/core.h>

#include "server/resources/data/jdbc_url.hpp"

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
  throw DataError{fmt::format("the statement has {} placeholder(s) but was given {} parameter(s)", wanted, given)};
}

}  // namespace reeve::resources
