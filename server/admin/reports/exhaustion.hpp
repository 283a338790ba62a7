// When `status`, `why` and the console call an application's account of a shared resource exhausted.
#pragma once

#include "server/accounts/statement.hpp"

namespace reeve::admin {

/// What is counted is exhausted when none is available. Bytes are asked for in large amounts, so refusals start while
/// some are still available. They count as exhausted once the account could not grow by a quarter, or while the amount
/// that it was last refused would be refused again.
inline bool is_exhausted(const accounts::Statement& statement, const accounts::AccountStatement& account) {
  if (statement.resource.is_cache) return false;
  if (statement.resource.unit != "bytes") return account.available == 0;
  return account.available <= account.used / 4 || (statement.used > 0 && account.available < account.last_refused);
}

}  // namespace reeve::admin
