// Runs one statement for a caller that holds no lease.
//
// Usually it takes a lease for the statement. But when all the connections are busy, a quick plain read waits for one
// as a *shareable* statement. The first of an application's shareable statements to get a connection takes the others
// along in one batch. If that batch fails or stalls, each caller runs its own statement again, alone. So no caller sees
// the error, the timeout or the delay of another's statement, and running a plain read twice does no harm.
#pragma once

#include <memory>
#include <string>

#include "server/resources/data/connection_pool.hpp"

namespace reeve::resources {

/// Blocks. Throws DataError.
SqlResult run_single_statement(const std::shared_ptr<ConnectionPool>& pool, const Borrower& borrower,
                               const std::string& label, const SqlStatement& statement);

}  // namespace reeve::resources
