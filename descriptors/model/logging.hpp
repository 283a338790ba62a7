// The logging subsystem, as plain values. Every handler that is named exists, and async handlers form no loop.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "descriptors/location.hpp"

namespace reeve::descriptors {

// ALL is trace; the levels of java.util.logging map to their nearest.
enum class LogLevel : std::uint8_t { trace, debug, info, warn, error, fatal, off };

enum class LogHandlerKind : std::uint8_t { console, file, size_rotating, periodic, async };

struct JsonFormatter {
  std::optional<Located<std::string>> date_format;  // its letters are not checked here
  // The keys that <key-overrides> renames. Empty for one that it does not.
  std::string timestamp_key;
  std::string level_key;
  std::string logger_key;
  std::string message_key;
  std::string thread_key;
  std::vector<std::pair<std::string, std::string>> meta_data;

  bool operator==(const JsonFormatter&) const = default;
};

struct LogHandler {
  std::string name;
  Location location;
  LogHandlerKind kind = LogHandlerKind::console;
  LogLevel level = LogLevel::trace;
  std::optional<Located<std::string>> pattern;  // its own or a named formatter's; its tokens are not checked here
  std::optional<JsonFormatter> json;            // in place of a pattern
  bool autoflush = true;

  bool standard_error = false;  // console

  std::filesystem::path file;  // absolute, or relative to the domain's folder: "logs/server.log"
  bool append = true;
  std::uint64_t rotate_size = std::uint64_t{2} << 20U;
  int max_backup_index = 1;
  Located<std::string> suffix;  // periodic: ".yyyy-MM-dd"

  int queue_length = 512;  // async
  bool discard_on_overflow = false;
  std::vector<Name> subhandlers;

  bool operator==(const LogHandler&) const = default;
};

struct LogCategory {
  std::string category;  // empty for the root logger
  Location location;
  std::optional<LogLevel> level;  // none: its parent's
  std::vector<Name> handlers;
  bool use_parent_handlers = true;

  bool operator==(const LogCategory&) const = default;
};

struct Logging {
  std::vector<LogHandler> handlers;
  LogCategory root{.level = LogLevel::info};
  std::vector<LogCategory> loggers;

  bool operator==(const Logging&) const = default;
};

}  // namespace reeve::descriptors
