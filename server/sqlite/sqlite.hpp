// A thin owner of SQLite's handles, for the server's own stores. A database and its statements are for one thread at
// a time. Failures throw sqlite::Error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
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

/// One run of a statement. Views of its columns last until the next step.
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

struct Format {
  const char* name;             ///< reads like "message store"
  std::int32_t application_id;  ///< tells one kind of store from another
  std::int32_t version;
  const char* schema;
};

enum class Durability : std::uint8_t { process_crash, power_loss };

class Database {
 public:
  /// Opens the store for this object alone, or creates it, with its folder, for this user alone. A file of another
  /// kind or a newer version is refused and left as it is.
  Database(const std::filesystem::path& file, const Format& format);

  /// Throws if the constructor would refuse the file, and changes nothing. One that is absent passes.
  static void check(const std::filesystem::path& file, const Format& format);

  /// Statements are prepared once and kept. The parameters outlive the query's last step.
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

  /// Commits what `work` does, or none of it if anything throws. A commit that survives power loss makes all before it
  /// do so too.
  void transact(Durability durability, const std::function<void()>& work);

  std::int64_t last_row_id() const;

 private:
  explicit Database(const std::filesystem::path& file);

  void execute(const std::string& script);
  std::int64_t read_integer(std::string_view sql);
  /// Returns whether the file is still empty.
  bool check_format(const Format& format);
  void initialize(const Format& format);
  sqlite3_stmt* prepared(std::string_view sql);
  std::int64_t changes() const;

  std::unique_ptr<sqlite3, Closer> handle_;
  std::map<std::string, std::unique_ptr<sqlite3_stmt, Closer>, std::less<>> statements_;
  Durability durability_ = Durability::power_loss;
};

}  // namespace reeve::sqlite
