// Statements and their results, as the messages of REEVE_EXECUTE and REEVE_EXECUTE_BATCH hold them.
#pragma once

#include <string>
#include <vector>

#include <reeve/detail/wire.hpp>

#include "server/resources/data/value.hpp"

namespace reeve::resources {
class ConnectionLease;
}

namespace reeve::containers {

struct Call;

/// Throws Failure for a type that this server does not know.
std::vector<resources::SqlValue> unpack_sql_parameters(wire::Reader values);

std::string pack_sql_result(const resources::SqlResult& result);

/// Reads the batch from the call's message, runs it, and answers the call.
void run_sql_batch(Call& call, resources::ConnectionLease& lease);

}  // namespace reeve::containers
