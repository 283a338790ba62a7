#include "server/sqlite/sqlite.hpp"

#include <gmock/gmock.h>

#include "server/support/files.hpp"
#include "tests/server/support/failures.hpp"
#include "tests/server/support/temp_folder.hpp"

namespace reeve::testing {
namespace {

using sqlite::Database;
using sqlite::Durability;
using ::testing::HasSubstr;

constexpr sqlite::Format notes{"note store", 1, 1, "CREATE TABLE notes (text)"};

std::int64_t count_notes(Database& database) {
  auto row = database.query("SELECT count(text) FROM notes");
  return row.step() ? row.integer(0) : -1;
}

TEST(Sqlite, KeepsWhatWasCommittedAndNothingElse) {
  const TempFolder folder;
  {
    Database database{folder / "new/notes.db", notes};
    database.transact(Durability::process_crash,
                      [&] { database.run("INSERT INTO notes VALUES (?)", sqlite::Bytes{}); });
    const auto half_done = [&] {
      database.run("INSERT INTO notes VALUES (?)", "lost");
      database.run("INSERT INTO nowhere VALUES (1)");
    };
    EXPECT_THROW(database.transact(Durability::power_loss, half_done), sqlite::Error);
  }
  Database database{folder / "new/notes.db", notes};
  EXPECT_EQ(count_notes(database), 1);
  EXPECT_EQ(std::filesystem::status(folder / "new/notes.db").permissions(), std::filesystem::perms{0600});
}

TEST(Sqlite, RefusesANewerFormatOrAnotherKindUntouched) {
  const TempFolder folder;
  const auto file = folder / "notes.db";
  {
    const Database newer{file, {"note store", 1, 2, notes.schema}};
  }
  const std::string before = read_file(file);
  EXPECT_THAT(error_of([&] { const Database database{file, notes}; }),
              HasSubstr("of format 2, written by a newer Reeve; this one reads format 1"));
  EXPECT_THAT(error_of([&] { const Database database{file, {"diary", 2, 2, ""}}; }), HasSubstr("is not a diary"));
  EXPECT_EQ(read_file(file), before);

  write_file_atomically(file, std::string(4096, 'x'));
  EXPECT_THAT(error_of([&] { const Database database{file, notes}; }), HasSubstr("notes.db: file is not a database"));
}

TEST(Sqlite, HasOneUserAtATime) {
  const TempFolder folder;
  {
    const Database created{folder / "notes.db", notes};
  }
  const Database first{folder / "notes.db", notes};
  EXPECT_THAT(error_of([&] { const Database second{folder / "notes.db", notes}; }), HasSubstr("another server"));
}

TEST(Sqlite, TellsAFullDiskAndRecovers) {
  const TempFolder folder;
  Database database{folder / "notes.db", notes};
  const auto add = [&] {
    database.transact(Durability::power_loss, [&] { database.run("INSERT INTO notes VALUES (1)"); });
  };
  bool full = false;
  try {
    const FullDisk disk;
    add();
  } catch (const sqlite::Error& error) {
    full = error.disk_full();
  }
  EXPECT_TRUE(full);
  add();
  EXPECT_EQ(count_notes(database), 1);
}

}  // namespace
}  // namespace reeve::testing
