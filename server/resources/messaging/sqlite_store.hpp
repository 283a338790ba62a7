// The embedded message store: one SQLite file, and no thread of its own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

#include "server/resources/messaging/message_store.hpp"
#include "server/support/log.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

/// The largest number if that cannot be found out.
std::uint64_t free_bytes_on_disk(const std::filesystem::path& file);

struct SqliteStoreOptions {
  /// Sends are refused when the disk has less free than this, since consumers need room to record their progress.
  std::uint64_t disk_reserve = std::uint64_t{16} << 20;
  WallClock clock = wall_now;
  std::function<std::uint64_t(const std::filesystem::path&)> free_disk = free_bytes_on_disk;
  CrashReport previous_crash;  ///< how the last server that used the file ended
};

/// Creates the file if need be. Throws if it is not a message store, is in use, or has a newer format.
std::shared_ptr<MessageStore> open_sqlite_message_store(const std::filesystem::path& file, Logger log = {},
                                                        SqliteStoreOptions options = {});

}  // namespace reeve::resources
