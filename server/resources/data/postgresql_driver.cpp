// PostgreSQL, through libpq's blocking calls.
#include <poll.h>

#include <sstream>
#include <system_error>

#include <fmt/core.h>

#include "server/resources/data/driver.hpp"
#include "server/resources/data/libpq.hpp"
#include "server/resources/data/placeholders.hpp"
#include "server/resources/data/postgresql_url.hpp"
#include "server/resources/data/postgresql_values.hpp"
#include "server/support/files.hpp"

namespace reeve::resources {
namespace {

std::string as_one_line(const char* text) {
  std::istringstream words{text};
  std::string line;
  for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
  return line;
}

class PostgresqlConnection final : public Connection {
 public:
  explicit PostgresqlConnection(const std::map<std::string, std::string>& keywords) {
    std::vector<const char*> names;
    std::vector<const char*> values;
    for (const auto& [name, value] : keywords) {
      names.push_back(name.c_str());
      values.push_back(value.c_str());
    }
    names.push_back(nullptr);
    values.push_back(nullptr);
    handle_.reset(libpq().PQconnectdbParams(names.data(), values.data(), 0));
    if (libpq().PQstatus(handle_.get()) != CONNECTION_OK)
      throw DataError{as_one_line(libpq().PQerrorMessage(handle_.get()))};
    // libpq would print notices to standard error.
    libpq().PQsetNoticeProcessor(handle_.get(), [](void* /*state*/, const char* /*notice*/) {}, nullptr);
  }

  SqlResult execute(std::string_view sql, std::span<const SqlValue> parameters) override {
    const char* conforming = libpq().PQparameterStatus(handle_.get(), "standard_conforming_strings");
    const auto numbered = number_placeholders(sql, conforming != nullptr && std::string_view{conforming} == "off");
    check_parameter_count(numbered.placeholders, parameters.size());
    if (parameters.empty())
      return read_postgresql_result(check_result(libpq().PQexec(handle_.get(), numbered.text.c_str())).get());

    const PostgresqlParameters bound{parameters};
    const Result result = check_result(
        libpq().PQexecParams(handle_.get(), numbered.text.c_str(), static_cast<int>(parameters.size()),
                             bound.types.data(), bound.values.data(), bound.lengths.data(), bound.formats.data(), 0));
    return read_postgresql_result(result.get());
  }

  void begin() override { execute("BEGIN", {}); }

  void commit() override {
    const Result result = check_result(libpq().PQexec(handle_.get(), "COMMIT"));
    if (std::string_view{libpq().PQcmdStatus(result.get())} != "COMMIT") {
      throw DataError{"the transaction was rolled back, because a statement in it had failed"};
    }
  }

  bool in_transaction() const override {
    const auto status = libpq().PQtransactionStatus(handle_.get());
    return status == PQTRANS_INTRANS || status == PQTRANS_INERROR;
  }

  // A server that shuts down sends an error and closes the socket. Reading what an idle connection has received finds
  // that.
  bool is_alive() override {
    pollfd socket{.fd = libpq().PQsocket(handle_.get()), .events = POLLIN | POLLRDHUP, .revents = 0};
    while (libpq().PQstatus(handle_.get()) == CONNECTION_OK && ::poll(&socket, 1, 0) > 0) {
      if (socket.revents != POLLIN || libpq().PQconsumeInput(handle_.get()) == 0) return false;
    }
    return libpq().PQstatus(handle_.get()) == CONNECTION_OK;
  }

 private:
  using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  Result check_result(PGresult* returned) {
    Result result{returned, libpq().PQclear};
    const auto status = libpq().PQresultStatus(returned);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY) return result;
    if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      handle_.reset();  // libpq's calls take a null connection for a broken one
      throw DataError{"COPY to or from the client is not supported; the connection was closed"};
    }
    const char* message = libpq().PQresultErrorField(returned, PG_DIAG_MESSAGE_PRIMARY);
    const char* state = libpq().PQresultErrorField(returned, PG_DIAG_SQLSTATE);
    if (message != nullptr && state != nullptr) throw DataError{fmt::format("{} (SQLSTATE {})", message, state), state};
    throw DataError{"the connection to the database was lost: " + as_one_line(libpq().PQerrorMessage(handle_.get()))};
  }

  std::unique_ptr<PGconn, void (*)(PGconn*)> handle_{nullptr, libpq().PQfinish};
};

class PostgresqlDriver final : public Driver {
 public:
  explicit PostgresqlDriver(const ConnectionSettings& settings)
      : target_(read_postgresql_url(settings)),
        password_file_(settings.password_file.empty() ? "" : settings.base_folder / settings.password_file) {}

  std::unique_ptr<Connection> connect() override {
    auto keywords = target_.keywords;
    if (!password_file_.empty()) keywords["password"] = read_password();
    return std::make_unique<PostgresqlConnection>(keywords);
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
