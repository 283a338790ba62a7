// A thin wrapper around SQLite for the server's own stores. Only one thread at a time may use a database and its
// statements. Failures throw sqlite::Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace reeve::sqlite {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& text, bool disk_full = false) : std::runtime_error(text), disk_full_(disk_full) {}
  bool disk_full() const { return disk_full_; }

 private:
  bool disk_full_;
};

struct Closer {
  void operator()(sqlite3* database) const;
  void operator()(sqlite3_stmt* statement) const;
};

/// A parameter that is bound as a BLOB rather than as text.
struct Bytes {
  std::string_view view;
};

/// One execution of a statement. A view returned by bytes() is valid until the next step().
class Query {
 public:
  /// Parameters are borrowed, not copied.
  template <typename... Parameters>
  explicit Query(sqlite3_stmt* statement, const Parameters&... parameters) : statement_(statement) {
    [[maybe_unused]] int index = 0;
    (bind(++index, parameters), ...);
  }
  ~Query();
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;

  /// False when there are no more rows.
  bool step();
  std::int64_t integer(int column) const;
  std::string_view bytes(int column) const;

 private:
  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, Bytes bytes);

  sqlite3_stmt* statement_;
};

/// Identifies a kind of store, and says how to create one.
struct Format {
  const char* name;             ///< for error messages, such as "message store"
  std::int32_t application_id;  ///< tells one kind of store from another
  std::int32_t version;
  const char* schema;
  /// One script for each earlier version: the first turns version 1 into version 2, and so on.
  std::span<const char* const> upgrades{};
};

/// The worst failure that a commit must survive.
enum class Durability : std::uint8_t { process_crash, power_loss };

class Database {
 public:
  /// Opens the store and locks it against other connections. A missing file is created, with its folder, and only this
  /// user can read it. A file of another kind or a newer version is refused and left as it is.
  Database(const std::filesystem::path& file, const Format& format);

  /// Throws if the constructor would refuse the file, and changes nothing. A missing file is accepted.
  static void check(const std::filesystem::path& file, const Format& format);

  /// Statements are prepared once and kept. The parameters must stay alive until the query's last step.
  template <typename... Parameters>
  Query query(std::string_view sql, const Parameters&... parameters) {
    return Query{prepared(sql), parameters...};
  }

  /// Returns the number of rows changed.
  template <typename... Parameters>
  std::int64_t run(std::string_view sql, const Parameters&... parameters) {
    query(sql, parameters...).step();
    return changes();
  }

  /// Commits what `work` does, or none of it if anything throws. A commit with Durability::power_loss also makes
  /// every earlier commit survive a power loss.
  void transact(Durability durability, const std::function<void()>& work);

  std::int64_t last_row_id() const;

  /// Throws if the file or its write-ahead log has been deleted or replaced since it was opened. SQLite would go on
  /// committing to the deleted file, and all of that would be lost at the next start.
  void require_files_in_place() const;

 private:
  explicit Database(const std::filesystem::path& file);

  void execute(const std::string& script);
  std::int64_t read_integer(std::string_view sql);
  /// Throws if the file is of another kind or a newer version. Returns whether it is still empty.
  bool check_format(const Format& format);
  void initialize(const Format& format);
  void upgrade(const Format& format);
  sqlite3_stmt* prepared(std::string_view sql);
  std::int64_t changes() const;

  std::unique_ptr<sqlite3, Closer> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>, std::less<>> statements_;
  std::map<std::string, std::uint64_t> inodes_;  ///< of the file and its log, by path
  Durability durability_ = Durability::power_loss;
};

}  // namespace reeve::sqlite
