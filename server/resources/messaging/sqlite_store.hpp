// The embedded message store: one SQLite file, and no thread of its own.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "server/resources/messaging/message_store.hpp"
#include "server/support/log.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

struct SqliteStoreOptions {
  /// Sends are refused when the disk has less free than this, since consumers need room to record their progress.
  std::uint64_t disk_reserve = std::uint64_t{16} << 20;
  WallClock clock = wall_now;
};

/// Creates the file if need be. Throws if it is not a message store, is in use, or has a newer format.
std::shared_ptr<MessageStore> open_sqlite_message_store(const std::filesystem::path& file, Logger log = {},
                                                        SqliteStoreOptions options = {});

}  // namespace reeve::resources
