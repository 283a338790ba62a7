// Reads the server's log files back, for `reeve logs`. Not thread-safe. Failures are exceptions for the operator.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "server/support/unique_fd.hpp"

namespace reeve::cli {

/// An entry is a line of the log, with the lines after it that start with a tab. It is an application's if it is under
/// that application's category, or names it as the default pattern and the JSON formatter do.
bool is_entry_of(std::string_view entry, std::string_view application);

/// Reads a log file as it grows, and goes on in the new file when that one has been rolled over, rotated or emptied.
class LogReader {
 public:
  using EntryHandler = std::function<void(std::string_view entry)>;

  /// The file need not exist yet.
  explicit LogReader(std::filesystem::path file) : path_(std::move(file)) {}

  /// Calls `on_entry` for each entry that has been written since the last call, without its last line break.
  void read(const EntryHandler& on_entry);

 private:
  void read_open_file(const EntryHandler& on_entry);
  /// Hands over the entries of `unread_` that are known to be whole.
  void take_entries(const EntryHandler& on_entry, bool is_at_end);

  const std::filesystem::path path_;
  UniqueFd file_;
  off_t position_ = 0;
  std::string unread_;
};

}  // namespace reeve::cli
