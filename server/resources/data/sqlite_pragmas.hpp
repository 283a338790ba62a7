// The pragmas that an SQLite URL may set. SQLite takes a value that it does not know for a default, without an error:
// foreign_keys=enabled would turn foreign keys off. So the values are checked here.
#pragma once

#include "server/resources/data/jdbc_url.hpp"

namespace reeve::resources {

/// Returns false if the parameter is not such a pragma. Throws DataError if it is one and its value is not valid.
bool check_sqlite_pragma(const JdbcParameter& parameter);

}  // namespace reeve::resources
