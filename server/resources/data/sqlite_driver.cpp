// jdbc:sqlite:PATH, jdbc:sqlite:file:PATH and jdbc:sqlite::memory:, with pragmas as parameters.
#include <chrono>
#include <map>

#include <fmt/core.h>
#include <sqlite3.h>

#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/sqlite_connection.hpp"
#include "server/resources/data/sqlite_pragmas.hpp"
#include "server/support/mutex.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

class SqliteDriver final : public Driver {
 public:
  explicit SqliteDriver(const ConnectionSettings& settings) {
    const JdbcUrl url = parse_jdbc_url(settings);
    const std::string path = url.location.starts_with("file:") ? path_of_uri(url.location) : url.location;
    if (path.starts_with(":resource:")) throw DataError{"jdbc:sqlite::resource: needs a Java class path; give a file"};
    in_memory_ = path.empty() || path == ":memory:" || path == "memory:";
    for (const auto& parameter : url.parameters) apply(parameter);

    if (in_memory_) {
      // Each connection to :memory: would get a separate database. Connections to the memdb VFS share one database if
      // its name starts with a slash.
      name_ = fmt::format("file:/{}?vfs=memdb", random_hex(8));
      flags_ |= SQLITE_OPEN_URI;
      return;
    }
    name_ = (settings.base_folder / path).lexically_normal();
    if ((flags_ & SQLITE_OPEN_READONLY) == 0) pragmas_.emplace("journal_mode", "WAL");
  }

  std::unique_ptr<Connection> connect(const std::stop_token& cancellation) override {
    // Open one connection at a time. The first one changes the file's journal mode, and that fails at once, without
    // waiting, if another connection is using the file.
    const Lock lock{mutex_};
    if (in_memory_ && !keep_alive_) keep_alive_ = std::make_unique<SqliteConnection>(name_, flags_, busy_timeout_);
    if (!in_memory_ && (flags_ & SQLITE_OPEN_CREATE) != 0) {
      std::error_code reported_by_open;
      std::filesystem::create_directories(std::filesystem::path{name_}.parent_path(), reported_by_open);
    }
    auto connection = std::make_unique<SqliteConnection>(name_, flags_, busy_timeout_);
    for (const auto& [name, value] : pragmas_) {
      connection->execute(fmt::format("PRAGMA {} = {}", name, value), {}, {.cancellation = cancellation});
    }
    return connection;
  }

  std::string address() const override { return "jdbc:sqlite:" + (in_memory_ ? ":memory:" : name_); }
  bool has_round_trips() const override { return false; }
  bool loses_prepared_statements() const override { return false; }

 private:
  static std::string path_of_uri(std::string_view uri) {
    uri.remove_prefix(uri.starts_with("file:///") ? 7 : 5);
    return url_decoded(uri);
  }

  void apply(const JdbcParameter& parameter) {
    const auto& [name, value, description] = parameter;
    if (name == "mode" && value == "memory") {
      in_memory_ = true;
    } else if (name == "mode" && (value == "ro" || value == "rw" || value == "rwc")) {
      flags_ =
          (value == "ro" ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | (value == "rwc" ? SQLITE_OPEN_CREATE : 0);
    } else if (check_sqlite_pragma(parameter)) {
      if (name == "busy_timeout") {
        busy_timeout_ = std::chrono::milliseconds{std::stoi(value)};
      } else {
        pragmas_[name] = value;
      }
    } else if (name != "user" && name != "password" && (name != "cache" || value != "shared")) {
      // Those three are accepted and have no effect. SQLite has no users, and the connections to a database in memory
      // always share it, which is what cache=shared asks for.
      throw DataError{description + " is not one that the SQLite driver knows"};
    }
  }

  // Constant once built.
  std::string name_;
  int flags_ = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  bool in_memory_ = false;
  Duration busy_timeout_ = std::chrono::seconds{10};
  std::map<std::string, std::string> pragmas_;

  Mutex mutex_;
  std::unique_ptr<Connection> keep_alive_
      GUARDED_BY(mutex_);  ///< SQLite drops a database in memory with its last connection
};

}  // namespace

std::unique_ptr<Driver> make_sqlite_driver(const ConnectionSettings& settings) {
  return std::make_unique<SqliteDriver>(settings);
}

}  // namespace reeve::resources
