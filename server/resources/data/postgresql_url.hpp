#pragma once

#include <map>
#include <string>

#include "server/resources/data/settings.hpp"

namespace reeve::resources {

struct PostgresqlTarget {
  std::map<std::string, std::string> keywords;  ///< libpq's, with the password unless it is in a file
  std::string address;                          ///< the URL without its parameters
  Duration socket_timeout = Duration::max();
};

/// Reads a jdbc:postgresql: URL with the meaning that the JDBC driver gives it. libpq's own keywords are parameters
/// too. Throws DataError.
PostgresqlTarget read_postgresql_url(const ConnectionSettings& settings);

}  // namespace reeve::resources
