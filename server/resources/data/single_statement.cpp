#include "server/resources/data/single_statement.hpp"

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "server/resources/data/sql_state.hpp"
#include "server/resources/data/statement_kind.hpp"

namespace reeve::resources {
namespace {

constexpr std::size_t most_in_shared_batch = 32;
constexpr Duration longest_shared_batch = std::chrono::milliseconds{200};
static_assert(most_in_shared_batch * QuickReads::quick < longest_shared_batch);

SqlResult run_alone(ConnectionPool& pool, ConnectionLease& lease, const SqlStatement& statement,
                    std::optional<QuickReads::Key> key) {
  const TimePoint started = Clock::now();
  try {
    SqlResult result = lease.execute(statement.sql, statement.parameters);
    if (lease.in_transaction()) {
      throw DataError{"the statement left a transaction open, so that was rolled back; take a lease for a transaction",
                      sql_state::rolled_back};
    }
    if (key) pool.quick_reads().note_run(*key, Clock::now() - started);
    return result;
  } catch (const DataError&) {
    if (key) pool.quick_reads().note_run(*key, Duration::max());
    throw;
  }
}

/// Sets the `shared_result` of each member, or of none. The first member has the connection.
void run_together(const ConnectionPool::Reservations& members) noexcept {
  Reservation& holder = *members.front();
  const TimePoint started = Clock::now();
  try {
    std::vector<SqlStatement> batch(members.size());
    std::ranges::transform(members, batch.begin(), [](const auto& member) { return *member->shareable; });
    StatementLimits limits = holder.limits();
    limits.timeout = std::min(limits.timeout, longest_shared_batch);
    const Lock lock{holder.mutex};
    if (!holder.connection) return;  // it has been taken back from an application that was stopped
    std::vector<SqlResult> results = holder.connection->execute_batch(batch, limits);
    const Duration took = Clock::now() - started;
    for (std::size_t index = 0; index < members.size(); ++index) {
      members[index]->shared_result = std::move(results[index]);
      members[index]->shared_time = took;
      members[index]->batch_size = members.size();
    }
  } catch (const std::exception&) {
    return;  // each member finds out for itself
  }
}

/// Returns nothing if the statement has shared a batch that failed.
std::optional<SqlResult> run_shareable(const std::shared_ptr<ConnectionPool>& pool, const Borrower& borrower,
                                       const std::string& label, const SqlStatement& statement, QuickReads::Key key) {
  const std::shared_ptr<Reservation> own = pool->reserve(borrower, label, &statement);
  if (own->answer == Reservation::Answer::granted) {
    ConnectionLease lease{pool, own};
    ConnectionPool::Reservations members = pool->begin_sharing(*own, most_in_shared_batch);
    if (members.size() == 1) return run_alone(*pool, lease, statement, key);
    run_together(members);
    lease = {};  // first, so that the next batch is on its way while these callers wake up
    pool->end_sharing(members);
  }
  if (own->shared_result) {
    pool->quick_reads().note_run(key, own->shared_time / static_cast<Duration::rep>(own->batch_size));
    ObservedStatement{pool->statement_metrics(), *own->settings, borrower.owner.application, statement.sql}.extend_back(
        own->shared_time);
  }
  return std::move(own->shared_result);
}

}  // namespace

SqlResult run_single_statement(const std::shared_ptr<ConnectionPool>& pool, const Borrower& borrower,
                               const std::string& label, const SqlStatement& statement) {
  const QuickReads::Key key = QuickReads::key_of(borrower.owner.application, statement.sql);
  const bool is_plain_read = kind_of(statement.sql) == StatementKind::plain_read;
  if (is_plain_read && pool->quick_reads().contains(key)) {
    if (auto result = run_shareable(pool, borrower, label, statement, key)) return std::move(*result);
  }
  const std::shared_ptr<Reservation> reservation = pool->reserve(borrower, label);
  ConnectionLease lease{pool, reservation};
  const bool could_share = is_plain_read && reservation->driver->has_round_trips();
  return run_alone(*pool, lease, statement, could_share ? std::optional{key} : std::nullopt);
}

}  // namespace reeve::resources
