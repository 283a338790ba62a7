// A statement's parameters and result, as the messages of REEVE_EXECUTE hold them. Pure functions.
#pragma once

#include <string>
#include <vector>

#include <reeve/detail/wire.hpp>

#include "server/resources/data/value.hpp"

namespace reeve::containers {

/// Throws Failure for a type that this server does not know.
std::vector<resources::SqlValue> unpack_sql_parameters(wire::Reader values);

/// The values of all rows, one row after another.
std::string pack_sql_rows(const resources::SqlResult& result);

}  // namespace reeve::containers
