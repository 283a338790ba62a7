#include "server/sqlite/sqlite.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <system_error>

#include <fmt/core.h>
#include <sqlite3.h>

#include "server/support/errors.hpp"
#include "server/support/files.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::sqlite {
namespace {

// The errno behind the last error. sqlite3_system_errno() does not report a write that failed during a commit, so in
// that case we ask the write-ahead log's file object.
int errno_of(sqlite3* database) {
  if (sqlite3_extended_errcode(database) != SQLITE_IOERR_WRITE) return sqlite3_system_errno(database);
  int cause = 0;
  sqlite3_file* log = nullptr;
  sqlite3_file_control(database, "main", SQLITE_FCNTL_JOURNAL_POINTER, static_cast<void*>(&log));
  if (log != nullptr && log->pMethods != nullptr) log->pMethods->xFileControl(log, SQLITE_FCNTL_LAST_ERRNO, &cause);
  return cause;
}

[[noreturn]] void fail(sqlite3* database) {
  const int code = sqlite3_errcode(database);
  const int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? errno_of(database) : 0;
  const char* file = sqlite3_db_filename(database, "main");
  std::string text = code == SQLITE_BUSY ? "another server is using it" : sqlite3_errmsg(database);
  if (file != nullptr) text = fmt::format("{}: {}", file, text);
  if (cause != 0) text += fmt::format(" ({})", std::generic_category().message(cause));
  throw Error{text, code == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG};
}

// SQLite would create a file that every user can read, so we create it first with mode 0600. SQLite then gives the
// write-ahead log the same mode.
std::filesystem::path create_private_file(std::filesystem::path file) {
  std::filesystem::create_directories(file.parent_path());
  const UniqueFd created{::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
  if (!created && errno != EEXIST) throw_errno("cannot create " + file.string());
  if (created) sync_folder(file.parent_path());
  return file;
}

// An empty view may hold a null pointer, which SQLite would bind as NULL and not as an empty value.
const char* non_null_data(std::string_view view) { return view.empty() ? "" : view.data(); }

/// Zero if there is no such file.
std::uint64_t inode_of(const std::string& file) {
  struct stat status{};
  return ::stat(file.c_str(), &status) == 0 ? status.st_ino : 0;
}

}  // namespace

void Closer::operator()(sqlite3* database) const { sqlite3_close_v2(database); }
void Closer::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Query::~Query() {
  sqlite3_reset(statement_);
  sqlite3_clear_bindings(statement_);
}

bool Query::step() {
  const int result = sqlite3_step(statement_);
  if (result != SQLITE_ROW && result != SQLITE_DONE) fail(sqlite3_db_handle(statement_));
  return result == SQLITE_ROW;
}

std::int64_t Query::integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Query::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Query::bind(int index, std::int64_t value) {
  if (sqlite3_bind_int64(statement_, index, value) != SQLITE_OK) fail(sqlite3_db_handle(statement_));
}

void Query::bind(int index, std::string_view text) {
  if (sqlite3_bind_text64(statement_, index, non_null_data(text), text.size(), SQLITE_STATIC, SQLITE_UTF8) !=
      SQLITE_OK) {
    fail(sqlite3_db_handle(statement_));
  }
}

void Query::bind(int index, Bytes bytes) {
  if (sqlite3_bind_blob64(statement_, index, non_null_data(bytes.view), bytes.view.size(), SQLITE_STATIC) !=
      SQLITE_OK) {
    fail(sqlite3_db_handle(statement_));
  }
}

Database::Database(const std::filesystem::path& file) {
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open_v2(file.c_str(), &handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (opened != SQLITE_OK) throw Error{fmt::format("{}: {}", file.string(), sqlite3_errstr(opened))};
}

Database::Database(const std::filesystem::path& file, const Format& format)
    : Database(create_private_file(absolute(file))) {
  initialize(format);
  const char* opened = sqlite3_db_filename(handle_.get(), "main");
  for (const char* each : {opened, sqlite3_filename_wal(opened)}) inodes_[each] = inode_of(each);
}

void Database::require_files_in_place() const {
  for (const auto& [file, inode] : inodes_) {
    if (inode_of(file) != inode)
      throw Error{file + " has been deleted or replaced, so what is stored now would be lost"};
  }
}

void Database::check(const std::filesystem::path& file, const Format& format) {
  if (exists(file)) Database{absolute(file)}.check_format(format);
}

bool Database::check_format(const Format& format) {
  // By default, closing a database copies its write-ahead log into the file and deletes the log. A check must change
  // nothing, so we turn that off if a log already exists. Otherwise it stays on, to delete the empty log that our own
  // reading creates.
  const char* file = sqlite3_db_filename(handle_.get(), "main");
  const bool has_log = std::filesystem::exists(sqlite3_filename_wal(file));
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log ? 1 : 0, nullptr);
  execute("PRAGMA locking_mode = EXCLUSIVE");
  const bool is_empty = read_integer("SELECT count(*) FROM sqlite_schema") == 0;
  if (!is_empty && read_integer("PRAGMA application_id") != format.application_id) {
    throw Error{fmt::format("{} is not a {}", file, format.name)};
  }
  if (const auto version = read_integer("PRAGMA user_version"); version > format.version) {
    throw Error{fmt::format("{} is a {} of format {}, written by a newer Reeve; this one reads format {}", file,
                            format.name, version, format.version)};
  }
  return is_empty;
}

void Database::initialize(const Format& format) {
  const bool is_empty = check_format(format);
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
  execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
  if (!is_empty) {
    upgrade(format);
    return;
  }
  transact(Durability::power_loss, [&] {
    execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", format.application_id,
                        format.version, format.schema));
  });
}

void Database::upgrade(const Format& format) {
  const std::int64_t found = read_integer("PRAGMA user_version");
  if (found == format.version) return;
  if (found < 1) throw Error{fmt::format("{} has no format number", sqlite3_db_filename(handle_.get(), "main"))};
  REEVE_INVARIANT(std::ssize(format.upgrades) == format.version - 1);
  transact(Durability::power_loss, [&] {
    for (const char* script : format.upgrades.subspan(static_cast<std::size_t>(found - 1))) execute(script);
    execute(fmt::format("PRAGMA user_version = {}", format.version));
  });
}

void Database::transact(Durability durability, const std::function<void()>& work) {
  if (durability != durability_) {
    execute(durability == Durability::power_loss ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = NORMAL");
    durability_ = durability;
  }
  run("BEGIN IMMEDIATE");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    // The result is ignored: SQLite may already have rolled back by itself, for example on a full disk.
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

std::int64_t Database::last_row_id() const { return sqlite3_last_insert_rowid(handle_.get()); }

std::int64_t Database::changes() const { return sqlite3_changes64(handle_.get()); }

void Database::execute(const std::string& script) {
  if (sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) fail(handle_.get());
}

std::int64_t Database::read_integer(std::string_view sql) {
  auto row = query(sql);
  return row.step() ? row.integer(0) : 0;
}

sqlite3_stmt* Database::prepared(std::string_view sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) return found->second.get();
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v3(handle_.get(), sql.data(), static_cast<int>(sql.size()), SQLITE_PREPARE_PERSISTENT, &statement,
                         nullptr) != SQLITE_OK) {
    fail(handle_.get());
  }
  statements_[std::string{sql}].reset(statement);
  return statement;
}

}  // namespace reeve::sqlite
