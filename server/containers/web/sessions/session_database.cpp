#include "server/containers/web/sessions/session_database.hpp"

#include <fmt/core.h>

#include "server/containers/boundary/exchange_scope.hpp"
#include "server/containers/data/lease_handle.hpp"
#include "server/resources/data/data_sources.hpp"
#include "server/resources/data/sql_state.hpp"
#include "server/resources/passivation/state_cache.hpp"

namespace reeve::containers {

SessionDatabase::SessionDatabase(const ApplicationContext& context, const descriptors::Module& module,
                                 std::chrono::milliseconds lifetime)
    : context_(context),
      data_source_(module.sessions.shared_store->data_source.value),
      holder_(fmt::format("{} for the sessions of '{}'", context.application, module.name)),
      max_sessions_(
          module.sessions.max_sessions.value_or(static_cast<int>(resources::StateCacheSettings{}.max_entries))),
      table_(module.sessions.shared_store->table, context.application, module.name, lifetime) {}

void SessionDatabase::read(const Statements& statements) { run(Access::read, statements); }

void SessionDatabase::write(const Statements& statements) { run(Access::write, statements); }

void SessionDatabase::insert(const SessionRow& row) {
  write([&](const SessionTable& table, resources::ConnectionLease& lease) {
    if (is_full() && recounts_.allows(Clock::now())) recount(lease);
    if (is_full()) {
      throw Failure{REEVE_REJECTED,
                    fmt::format("there is no room for another session: the limit of {} is reached", max_sessions_)};
    }
    table.insert(lease, row);
    ++created_;
  });
}

bool SessionDatabase::sweep(std::size_t most) {
  table_.forget_check();
  bool has_more = false;
  write([&](const SessionTable& table, resources::ConnectionLease& lease) {
    has_more = table.erase_expired(lease, most) == most;
    if (!has_more) recount(lease);
  });
  return has_more;
}

// A session that is created during the count may be counted twice, but is never missed.
void SessionDatabase::recount(resources::ConnectionLease& lease) {
  const std::int64_t created_before = created_;
  counted_minus_created_ = table_.count(lease) - created_before;
}

void SessionDatabase::run(Access access, const Statements& statements) {
  try {
    const auto source = context_.services.data_sources.find(data_source_);
    if (!source) throw resources::DataError{"it is no longer in the domain"};
    const auto use = [&](resources::ConnectionLease& lease) {
      return run_on_handlers_lease(lease, access, statements);
    };
    for (const auto& held : LeaseScope::held(context_, *source)) {
      if (held->lend(use)) return;
    }
    resources::ConnectionLease lease = context_.data_source_client.lease(source, holder_);
    run_on(lease, access, statements);
  } catch (const resources::DataError& error) {
    table_.forget_check();  // the data source may lead to another database by now
    throw Failure{REEVE_REJECTED, fmt::format("the sessions in {} are unavailable: {}", data_source_, error.what())};
  }
}

/// Returns false if another connection is needed.
bool SessionDatabase::run_on_handlers_lease(resources::ConnectionLease& lease, Access access,
                                            const Statements& statements) {
  if (access == Access::write && lease.in_transaction()) {
    // Once the handler has returned, the transaction belongs to other work, which will end it.
    if (lease.product() != "sqlite" || CallScope::current_as<ExchangeScope>() == nullptr) return false;
    throw Failure{REEVE_FAILED, fmt::format("the session must be stored now, but the handler's transaction locks the "
                                            "SQLite database {}: end that transaction first",
                                            data_source_)};
  }
  try {
    run_on(lease, access, statements);
    return true;
  } catch (const resources::DataError& error) {
    // A statement of the handler's has failed earlier, and the connection has refused ours.
    if (error.sql_state() == resources::sql_state::in_failed_transaction ||
        error.sql_state() == resources::sql_state::connection_closed) {
      return false;
    }
    throw;
  }
}

void SessionDatabase::run_on(resources::ConnectionLease& lease, Access access, const Statements& statements) {
  if (access == Access::read && !table_.exists(lease)) return;
  if (access == Access::write) table_.create_if_absent(lease);
  statements(table_, lease);
}

}  // namespace reeve::containers
