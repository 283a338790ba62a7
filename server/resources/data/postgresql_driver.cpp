// PostgreSQL, through libpq.
#include <poll.h>

#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "server/resources/data/driver.hpp"
#include "server/resources/data/libpq.hpp"
#include "server/resources/data/placeholders.hpp"
#include "server/resources/data/postgresql_socket.hpp"
#include "server/resources/data/postgresql_statement.hpp"
#include "server/resources/data/postgresql_url.hpp"
#include "server/support/files.hpp"

namespace reeve::resources {
namespace {

class PostgresqlConnection final : public Connection {
 public:
  PostgresqlConnection(PgConnection handle, Duration socket_timeout)
      : socket_timeout_(socket_timeout), handle_(std::move(handle)) {
    // libpq would print notices to standard error.
    libpq().PQsetNoticeProcessor(handle_.get(), [](void* /*state*/, const char* /*notice*/) {}, nullptr);
  }

  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters,
                    const StatementLimits& limits) override {
    const char* conforming = libpq().PQparameterStatus(handle_.get(), "standard_conforming_strings");
    const auto numbered = number_placeholders(sql, conforming != nullptr && std::string_view{conforming} == "off");
    check_parameter_count(numbered.placeholders, parameters.size());
    return run(numbered.text, parameters, limits).result;
  }

  void begin(const StatementLimits& limits) override { run("BEGIN", {}, limits); }

  void commit(const StatementLimits& limits) override {
    if (run("COMMIT", {}, limits).command != "COMMIT") throw rolled_back_error();
  }

  bool in_transaction() const override {
    const auto status = libpq().PQtransactionStatus(handle_.get());
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
  }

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
  PostgresqlReply run(const std::string& sql, std::span<const SqlValue> parameters, const StatementLimits& limits) {
    if (!handle_) throw connection_closed_error();
    try {
      PostgresqlStatement statement{handle_.get(), limits, socket_timeout_};
      statement.send(sql, parameters);
      return statement.receive();
    } catch (const ConnectionUnusable&) {
      handle_.reset();
      throw;
    }
  }

  const Duration socket_timeout_;
  PgConnection handle_;  ///< null once it is closed, which libpq's functions treat as a broken connection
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
                                                  target_.socket_timeout);
  }

  std::string address() const override { return target_.address; }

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
};

}  // namespace

std::unique_ptr<Driver> make_postgresql_driver(const ConnectionSettings& settings) {
  return std::make_unique<PostgresqlDriver>(settings);
}

}  // namespace reeve::resources
