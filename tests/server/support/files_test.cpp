#include "server/support/files.hpp"

#include <gmock/gmock.h>

#include "tests/server/support/failures.hpp"
#include "tests/server/support/temp_folder.hpp"

namespace reeve::testing {
namespace {

using ::testing::HasSubstr;
namespace fs = std::filesystem;

TEST(Files, ReadsBackWhatWasWrittenWithItsMode) {
  const TempFolder folder;
  const std::string content = std::string{"a\0b", 3} + std::string(100'000, 'x');
  write_file_atomically(folder / "file", "old", 0644);
  write_file_atomically(folder / "file", content, 0600);
  EXPECT_EQ(read_file(folder / "file"), content);
  EXPECT_EQ(fs::status(folder / "file").permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST(Files, AFailedWriteKeepsTheOldContentAndLeavesNoDraft) {
  const TempFolder folder;
  write_file_atomically(folder / "file", "old");
  const auto error = error_of([&] {
    const FullDisk full;
    write_file_atomically(folder / "file", "new");
  });
  EXPECT_THAT(error, HasSubstr("cannot write " + (folder / "file").string()));
  EXPECT_EQ(read_file(folder / "file"), "old");
  EXPECT_EQ(std::distance(fs::directory_iterator{folder.path()}, {}), 1);
}

TEST(Files, WritesThroughALink) {
  const TempFolder folder;
  write_file_atomically(folder / "real", "old");
  fs::create_symlink("real", folder / "link");
  write_file_atomically(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(read_file(folder / "real"), "new");
}

TEST(Files, OnlyAMissingFileIsAbsent) {
  const TempFolder folder;
  EXPECT_EQ(read_file_if_present(folder / "missing"), std::nullopt);
  EXPECT_THAT(error_of([&] { read_file(folder / "missing"); }), HasSubstr("missing: No such file"));
  EXPECT_THAT(error_of([&] { read_file_if_present(folder.path()); }), HasSubstr("Is a directory"));
}

TEST(Files, ARemovalThatCannotBeSyncedIsNotMade) {
  const TempFolder folder;
  write_file_atomically(folder / "file", "kept");
  rlimit usual{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit none{0, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  const std::string error = error_of([&] { remove_file_durably(folder / "file"); });
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &usual), 0);
  EXPECT_THAT(error, HasSubstr("Too many open files"));
  EXPECT_EQ(read_file(folder / "file"), "kept");

  remove_file_durably(folder / "file");
  EXPECT_FALSE(fs::exists(folder / "file"));
  EXPECT_NO_THROW(remove_file_durably(folder / "file"));
}

TEST(Files, SyncsATreeWithoutFollowingLinks) {
  const TempFolder folder;
  fs::create_directories(folder / "a/b");
  write_file_atomically(folder / "a/b/file", "");
  fs::create_symlink("nowhere", folder / "a/dangling");
  EXPECT_NO_THROW(sync_tree(folder / "a"));
  EXPECT_THROW(sync_tree(folder / "missing"), std::system_error);
}

}  // namespace
}  // namespace reeve::testing
