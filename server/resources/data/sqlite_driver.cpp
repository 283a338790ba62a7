// jdbc:sqlite:PATH, jdbc:sqlite:file:PATH and jdbc:sqlite::memory:, with pragmas as parameters.
#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include <fmt/core.h>
#include <sqlite3.h>

#include "server/resources/data/jdbc_url.hpp"
#include "server/resources/data/sqlite_connection.hpp"
#include "server/support/mutex.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

constexpr auto sqlite_pragmas = std::to_array<std::string_view>(
    {"busy_timeout", "cache_size", "case_sensitive_like", "foreign_keys", "journal_mode", "journal_size_limit",
     "max_page_count", "mmap_size", "recursive_triggers", "secure_delete", "synchronous", "temp_store"});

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

  std::unique_ptr<Connection> connect() override {
    // Open one connection at a time. The first one changes the file's journal mode, and that fails at once, without
    // waiting, if another connection is using the file.
    const Lock lock{mutex_};
    if (in_memory_ && !keep_alive_) keep_alive_ = std::make_unique<SqliteConnection>(name_, flags_);
    if (!in_memory_ && (flags_ & SQLITE_OPEN_CREATE) != 0) {
      std::error_code reported_by_open;
      std::filesystem::create_directories(std::filesystem::path{name_}.parent_path(), reported_by_open);
    }
    auto connection = std::make_unique<SqliteConnection>(name_, flags_);
    for (const auto& [name, value] : pragmas_) connection->execute(fmt::format("PRAGMA {} = {}", name, value), {});
    return connection;
  }

  std::string address() const override { return "jdbc:sqlite:" + (in_memory_ ? ":memory:" : name_); }

 private:
  static std::string path_of_uri(std::string_view uri) {
    uri.remove_prefix(uri.starts_with("file:///") ? 7 : 5);
    return url_decoded(uri);
  }

  void apply(const JdbcParameter& parameter) {
    const auto& [name, value, description] = parameter;
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
    if (name == "mode" && value == "memory") {
      in_memory_ = true;
    } else if (name == "mode" && (value == "ro" || value == "rw" || value == "rwc")) {
      flags_ =
          (value == "ro" ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE) | (value == "rwc" ? SQLITE_OPEN_CREATE : 0);
    } else if (std::ranges::count(sqlite_pragmas, name) != 0) {
      if (value.empty() || !std::ranges::all_of(value, is_plain))
        throw DataError{description + " takes a word or a number"};
      pragmas_[name] = value;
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
  std::map<std::string, std::string> pragmas_{
      {"busy_timeout", "10000"}};  // sorts first, so it applies to the other pragmas

  Mutex mutex_;
  std::unique_ptr<Connection> keep_alive_
      GUARDED_BY(mutex_);  ///< SQLite drops a database in memory with its last connection
};

}  // namespace

std::unique_ptr<Driver> make_sqlite_driver(const ConnectionSettings& settings) {
  return std::make_unique<SqliteDriver>(settings);
}

}  // namespace reeve::resources
