// PostgreSQL, through libpq.
#include <poll.h>

#include <system_error>
#include <type_traits>
#include <utility>

#include <fmt/core.h>

#include "server/resources/data/driver.hpp"
#include "server/resources/data/libpq.hpp"
#include "server/resources/data/placeholders.hpp"
#include "server/resources/data/postgresql_cache.hpp"
#include "server/resources/data/postgresql_socket.hpp"
#include "server/resources/data/postgresql_statement.hpp"
#include "server/resources/data/postgresql_url.hpp"
#include "server/resources/data/sql_state.hpp"
#include "server/resources/data/statement_kind.hpp"
#include "server/support/files.hpp"

namespace reeve::resources {
namespace {

class PostgresqlConnection final : public Connection {
 public:
  PostgresqlConnection(PgConnection handle, Duration socket_timeout, std::shared_ptr<PostgresqlCacheState> cache_state)
      : socket_timeout_(socket_timeout), handle_(std::move(handle)), cache_(std::move(cache_state)) {
    // libpq would print notices to standard error.
    libpq().PQsetNoticeProcessor(handle_.get(), [](void* /*state*/, const char* /*notice*/) {}, nullptr);
  }

  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters,
                    const StatementLimits& limits) override {
    PostgresqlCommand command = command_for({sql, parameters});
    return run(command, limits).result;
  }

  std::vector<SqlResult> execute_batch(std::span<const SqlStatement> batch, const StatementLimits& limits) override {
    std::vector<PostgresqlCommand> commands;
    commands.reserve(batch.size());
    try {
      for (const SqlStatement& each : batch) commands.push_back(command_for(each));
    } catch (const DataError& error) {
      throw error_in_batch(error, commands.size());
    }
    return with_cache(commands, limits,
                      [&](PostgresqlStatement& statement) { return statement.run_in_pipeline(commands); });
  }

  void begin(const StatementLimits& limits) override { execute("BEGIN", {}, limits); }

  void commit(const StatementLimits& limits) override {
    PostgresqlCommand command{"COMMIT"};
    if (run(command, limits).command != "COMMIT") throw rolled_back_error();
  }

  bool in_transaction() const override {
    const auto status = libpq().PQtransactionStatus(handle_.get());
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
  }

  bool is_open() const override { return libpq().PQstatus(handle_.get()) == CONNECTION_OK; }

  // A server that shuts down sends an error and closes the socket. We find that by reading what has arrived.
  bool is_alive() override {
    pollfd socket{.fd = libpq().PQsocket(handle_.get()), .events = POLLIN | POLLRDHUP, .revents = 0};
    while (libpq().PQstatus(handle_.get()) == CONNECTION_OK && ::poll(&socket, 1, 0) > 0) {
      if (socket.revents != POLLIN || libpq().PQconsumeInput(handle_.get()) == 0) return false;
    }
    // After a LISTEN, libpq would keep every notification for ever.
    while (PGnotify* notification = libpq().PQnotifies(handle_.get())) libpq().PQfreemem(notification);
    const auto status = libpq().PQtransactionStatus(handle_.get());
    return status != PQTRANS_UNKNOWN && status != PQTRANS_ACTIVE;
  }

 private:
  const char* setting(const char* name) const { return libpq().PQparameterStatus(handle_.get(), name); }

  PostgresqlCommand command_for(const SqlStatement& statement) const {
    const char* conforming = setting("standard_conforming_strings");
    const bool backslashes_escape = conforming != nullptr && std::string_view{conforming} == "off";
    NumberedSql numbered = number_placeholders(statement.sql, backslashes_escape);
    check_parameter_count(numbered.placeholders, statement.parameters.size());
    return {std::move(numbered.text), PostgresqlParameters{statement.parameters},
            is_cacheable(statement.sql, backslashes_escape)};
  }

  PostgresqlReply run(PostgresqlCommand& command, const StatementLimits& limits) {
    return with_cache({&command, 1}, limits, [&](PostgresqlStatement& statement) { return statement.run(command); });
  }

  /// `attempt` sends the commands. If a prepared one has gone stale, it is called once more, to send them as text.
  template <typename Attempt>
  std::invoke_result_t<Attempt, PostgresqlStatement&> with_cache(std::span<PostgresqlCommand> commands,
                                                                 const StatementLimits& limits, Attempt attempt) {
    if (!handle_) throw connection_closed_error();
    try {
      PostgresqlStatement statement{handle_.get(), limits, socket_timeout_};
      if (!in_transaction()) cache_.prepare(commands, limits.statement_cache_size, setting("TimeZone"), statement);
      try {
        auto result = attempt(statement);
        if (statement.has_outdated_prepared_statements()) cache_.note_schema_change();
        return result;
      } catch (const StalePreparedStatement& error) {
        if (error.sql_state() == sql_state::no_such_prepared_statement) cache_.note_loss();
        for (PostgresqlCommand& command : commands) command.prepared_name.clear();
        auto result = attempt(statement);
        cache_.clear();  // only now, since a statement that fails as text too was not stale
        return result;
      }
    } catch (const ConnectionUnusable&) {
      handle_.reset();
      throw;
    }
  }

  const Duration socket_timeout_;
  PgConnection handle_;  ///< null once it is closed, which libpq's functions treat as a broken connection
  PostgresqlCache cache_;
};

class PostgresqlDriver final : public Driver {
 public:
  explicit PostgresqlDriver(const ConnectionSettings& settings)
      : target_(read_postgresql_url(settings)),
        password_file_(settings.password_file.empty() ? "" : settings.base_folder / settings.password_file) {}

  std::unique_ptr<Connection> connect(const std::stop_token& cancellation) override {
    auto keywords = target_.keywords;
    if (!password_file_.empty()) keywords["password"] = read_password();
    return std::make_unique<PostgresqlConnection>(connect_to_postgresql(std::move(keywords), cancellation),
                                                  target_.socket_timeout, cache_state_);
  }

  std::string address() const override { return target_.address; }
  bool has_round_trips() const override { return true; }
  bool loses_prepared_statements() const override { return cache_state_->loses_prepared_statements; }

 private:
  std::string read_password() const {
    try {
      const std::string content = read_file(password_file_);
      return content.substr(0, content.find_first_of("\r\n"));
    } catch (const std::system_error& error) {
      throw DataError{fmt::format("password-file: {}", error.what())};
    }
  }

  const PostgresqlTarget target_;
  const std::filesystem::path password_file_;
  const std::shared_ptr<PostgresqlCacheState> cache_state_ = std::make_shared<PostgresqlCacheState>();
};

}  // namespace

std::unique_ptr<Driver> make_postgresql_driver(const ConnectionSettings& settings) {
  return std::make_unique<PostgresqlDriver>(settings);
}

}  // namespace reeve::resources
