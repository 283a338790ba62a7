#include "server/resources/data/postgresql_statement.hpp"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "server/resources/data/driver.hpp"
#include "server/resources/data/postgresql_socket.hpp"
#include "server/resources/data/sql_state.hpp"

namespace reeve::resources {
namespace {

/// How long the server has to end a cancelled statement, before its connection is closed instead.
constexpr std::chrono::seconds time_to_cancel{2};

/// How long we wait for the server to take a cancel request, when the connection will be closed in any case.
constexpr std::chrono::milliseconds time_to_abandon{500};

/// Zero for a Unix socket, for which the kernel keeps no count.
std::uint64_t bytes_received(const PGconn* connection) {
  tcp_info info{};
  socklen_t size = sizeof info;
  ::getsockopt(libpq().PQsocket(connection), IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_bytes_received;
}

/// `command` is what the server says that it did.
bool outdates_prepared_statements(std::string_view command) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"ALTER", "CREATE", "DROP", "DEALLOCATE", "DISCARD"},
      [command](std::string_view word) { return command.starts_with(word); });
}

/// PostgreSQL fixes the types of a statement's parameters and columns when it is prepared. These are the errors by
/// which it refuses one whose types no longer fit, or that it does not have. An error inside a function has a context.
bool may_be_due_to_preparing(std::string_view state, const char* context) {
  if (context != nullptr) return std::string_view{context}.starts_with("unnamed portal parameter");
  return state == sql_state::no_such_prepared_statement || state == sql_state::not_supported ||
         (state.starts_with("42") && state != sql_state::not_permitted);
}

}  // namespace

PostgresqlReply PostgresqlStatement::run(const PostgresqlCommand& command) {
  send(command, false);
  PostgresqlReply reply = receive(!command.prepared_name.empty());
  throw_if_failed();
  return reply;
}

std::vector<SqlResult> PostgresqlStatement::run_in_pipeline(std::span<const PostgresqlCommand> commands) {
  meter_.forget_rows();  // those of an earlier attempt
  check_queued(libpq().PQenterPipelineMode(connection_));
  for (const PostgresqlCommand& command : commands) send(command, true);
  check_queued(libpq().PQpipelineSync(connection_));

  std::vector<SqlResult> results;
  results.reserve(commands.size());
  for (const PostgresqlCommand& command : commands) {
    const bool has_failed_earlier = failure_.has_value();
    results.push_back(receive(!command.prepared_name.empty()).result);
    if (failure_ && !has_failed_earlier) failure_ = error_in_batch(*failure_, results.size() - 1);
  }
  receive_end_of_pipeline();
  throw_if_failed();
  return results;
}

// The commit can fail too, as for a deferred constraint. libpq follows its error with a null result.
void PostgresqlStatement::receive_end_of_pipeline() {
  PgResult result = next_result();
  while (result && libpq().PQresultStatus(result.get()) != PGRES_PIPELINE_SYNC) {
    record_failure(result.get(), false);
    result = next_result();
    if (!result) result = next_result();
  }
  if (!result || libpq().PQexitPipelineMode(connection_) == 0) throw_connection_lost();
}

bool PostgresqlStatement::try_prepare(const PostgresqlCommand& command, const std::string& name) {
  const PostgresqlParameters& bound = command.parameters;
  check_queued(
      libpq().PQsendPrepare(connection_, name.c_str(), command.text.c_str(), bound.size(), bound.types.data()));
  return try_receive();
}

bool PostgresqlStatement::try_run(const std::string& sql) {
  send({sql}, false);
  return try_receive();
}

bool PostgresqlStatement::try_receive() {
  receive();
  has_outdated_prepared_statements_ = false;
  if (libpq().PQstatus(connection_) != CONNECTION_OK) throw_connection_lost();
  if (cancel_deadline_) throw meter_.error();
  return !std::exchange(failure_, std::nullopt);
}

void PostgresqlStatement::send(const PostgresqlCommand& command, bool is_in_pipeline) {
  const PostgresqlParameters& bound = command.parameters;
  if (!command.prepared_name.empty()) {
    check_queued(libpq().PQsendQueryPrepared(connection_, command.prepared_name.c_str(), bound.size(),
                                             bound.values.data(), bound.lengths.data(), bound.formats.data(), 0));
  } else if (bound.size() > 0 || is_in_pipeline) {
    check_queued(libpq().PQsendQueryParams(connection_, command.text.c_str(), bound.size(), bound.types.data(),
                                           bound.values.data(), bound.lengths.data(), bound.formats.data(), 0));
  } else {
    check_queued(libpq().PQsendQuery(connection_, command.text.c_str()));  // only this form accepts several statements
  }
}

void PostgresqlStatement::check_queued(int queued) const {
  if (queued != 0) return;
  if (libpq().PQtransactionStatus(connection_) == PQTRANS_UNKNOWN) throw_connection_lost();
  throw ConnectionUnusable{DataError{last_error_of(connection_), sql_state::invalid_statement}};
}

PostgresqlReply PostgresqlStatement::receive(bool is_prepared) {
  // Otherwise libpq would collect the whole result before we could count its size.
  libpq().PQsetSingleRowMode(connection_);
  PostgresqlReply reply;
  std::vector<std::vector<SqlValue>> rows;
  while (const PgResult result = next_result()) {
    switch (libpq().PQresultStatus(result.get())) {
      case PGRES_SINGLE_TUPLE:
        if (meter_.is_too_large()) break;
        meter_.count(rows.emplace_back(read_postgresql_row(result.get())));
        if (meter_.is_too_large() && !cancel_deadline_) cancel();
        break;
      case PGRES_TUPLES_OK:
      case PGRES_COMMAND_OK:
      case PGRES_EMPTY_QUERY:
        reply = {read_postgresql_summary(result.get()), libpq().PQcmdStatus(result.get())};
        reply.result.rows = std::exchange(rows, {});
        if (outdates_prepared_statements(reply.command)) has_outdated_prepared_statements_ = true;
        break;
      case PGRES_PIPELINE_ABORTED: break;  // an earlier command has failed
      case PGRES_COPY_IN:
      case PGRES_COPY_OUT:
      case PGRES_COPY_BOTH:
        abandon(DataError{"COPY to or from the client is not supported; the connection was closed",
                          sql_state::not_supported});
      default: record_failure(result.get(), is_prepared);
    }
  }
  return reply;
}

PgResult PostgresqlStatement::next_result() {
  // libpq buffers a row until all of it has arrived, so we watch for one huge row in the socket's count of received
  // bytes. That works only when libpq returns, at a pause in the data. A blob takes twice its size on the socket.
  const std::uint64_t largest_row = 2 * std::uint64_t{meter_.limits().max_result_size} + (1U << 20);
  std::optional<std::uint64_t> row_start;
  for (bool has_read = false; libpq().PQisBusy(connection_) != 0; has_read = true) {
    if (has_read && !row_start) row_start = bytes_received(connection_);
    if (row_start && bytes_received(connection_) > *row_start + largest_row) abandon(meter_.size_error());
    exchange_data();
  }
  return PgResult{libpq().PQgetResult(connection_)};
}

void PostgresqlStatement::record_failure(const PGresult* result, bool is_prepared) {
  const char* message = libpq().PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const char* state = libpq().PQresultErrorField(result, PG_DIAG_SQLSTATE);
  if (message == nullptr || state == nullptr) throw_connection_lost();  // the error is libpq's, not the server's
  if (failure_) return;
  failure_.emplace(fmt::format("{} (SQLSTATE {})", message, state), state);
  is_stale_ = is_prepared && may_be_due_to_preparing(state, libpq().PQresultErrorField(result, PG_DIAG_CONTEXT));
}

void PostgresqlStatement::throw_if_failed() {
  if (libpq().PQstatus(connection_) != CONNECTION_OK) throw_connection_lost();
  if (meter_.is_too_large()) throw meter_.size_error();
  if (failure_ && cancel_deadline_ && failure_->sql_state() == sql_state::cancelled) throw meter_.error();
  if (const std::optional<DataError> failure = std::exchange(failure_, std::nullopt)) {
    if (is_stale_ && !cancel_deadline_) throw StalePreparedStatement{*failure};
    throw DataError{*failure};
  }
  // This is no success. If the cancel request ended a wait for a synchronous standby, the change is not replicated.
  if (cancel_deadline_) {
    throw DataError{fmt::format("the statement passed its timeout of {:g} s, but may have taken effect",
                                to_seconds(meter_.limits().timeout)),
                    sql_state::outcome_unknown};
  }
}

void PostgresqlStatement::exchange_data() {
  const int unsent = libpq().PQflush(connection_);
  if (unsent < 0) throw_connection_lost();
  const short events = unsent > 0 ? POLLIN | POLLOUT : POLLIN;
  const TimePoint silence_limit = after(Clock::now(), socket_timeout_);
  while (true) {
    const TimePoint statement_limit = cancel_deadline_.value_or(meter_.deadline());
    const SocketWait outcome =
        wait_for_socket(connection_, events, std::min(silence_limit, statement_limit), meter_.limits().cancellation);
    if (outcome == SocketWait::ready) break;
    if (outcome == SocketWait::cancelled) abandon(cancellation_error());
    if (silence_limit < statement_limit) {
      abandon(DataError{fmt::format("the database did not answer within the socketTimeout of {:g} s, so the connection "
                                    "was closed",
                                    to_seconds(socket_timeout_)),
                        sql_state::connection_lost});
    }
    cancel();
  }
  if (libpq().PQconsumeInput(connection_) == 0) throw_connection_lost();
}

void PostgresqlStatement::cancel() {
  if (!cancel_deadline_) {
    cancel_deadline_ = Clock::now() + time_to_cancel;
    // A request that the server takes later could cancel the connection's next statement.
    if (request_cancel(connection_, *cancel_deadline_)) return;
  }
  if (meter_.is_too_large()) throw ConnectionUnusable{meter_.size_error()};
  throw ConnectionUnusable{DataError{
      fmt::format("{}; the database did not confirm that, so the connection was closed", meter_.error().what()),
      sql_state::connection_lost}};
}

void PostgresqlStatement::abandon(const DataError& error) const {
  // The server would not notice the closed connection until the statement had ended.
  request_cancel(connection_, Clock::now() + time_to_abandon);
  throw ConnectionUnusable{error};
}

void PostgresqlStatement::throw_connection_lost() const {
  const std::string reason = failure_ ? failure_->what() : last_error_of(connection_);
  throw ConnectionUnusable{DataError{"the connection to the database was lost: " + reason, sql_state::connection_lost}};
}

}  // namespace reeve::resources
