// A static SQLite, which exports the same symbols as the server's shared one.
#include <dlfcn.h>

#include <string>

#include <sqlite3.h>

std::string use_library() {
  static const char in_this_module = 0;
  Dl_info module{};
  Dl_info library{};
  ::dladdr(&in_this_module, &module);
  ::dladdr(sqlite3_sourceid(), &library);
  sqlite3* database = nullptr;
  sqlite3_open(":memory:", &database);
  const int result = sqlite3_exec(database, "CREATE TABLE t (x)", nullptr, nullptr, nullptr);
  sqlite3_close(database);
  return result == SQLITE_OK && module.dli_fbase == library.dli_fbase ? "ok" : library.dli_fname;
}
