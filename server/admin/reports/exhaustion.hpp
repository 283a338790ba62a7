// When `status`, `why` and the console call an application's account of a shared resource exhausted.
#pragma once

#include "server/accounts/statement.hpp"

namespace reeve::admin {

/// What is counted is exhausted when none is available. Bytes are asked for in large amounts, so refusals start while
/// some are still available: they count as exhausted once the account could not grow by a quarter.
inline bool is_exhausted(const accounts::Statement& statement, const accounts::AccountStatement& account) {
  return account.available <= (statement.resource.unit == "bytes" ? account.used / 4 : 0);
}

}  // namespace reeve::admin
