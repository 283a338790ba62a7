// Where log lines go, in the terms of JBoss's logging subsystem. Plain values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "server/support/log.hpp"
#include "server/support/log_fields.hpp"

namespace reeve {

inline constexpr const char* default_log_pattern = "%d{yyyy-MM-dd HH:mm:ss,SSS} %-5p [%c] (%t) %s%X%n";

struct LogDestination {
  enum class Kind : std::uint8_t { standard_output, standard_error, file, size_rotating_file, periodic_file };

  Kind kind = Kind::standard_output;
  std::filesystem::path path;
  bool append = true;                              ///< false empties the file when the server first opens it
  std::size_t rotate_size = std::size_t{2} << 20;  ///< size-rotating
  std::size_t max_backups = 1;                     ///< size-rotating
  std::string suffix = ".yyyy-MM-dd";              ///< periodic

  bool is_file() const { return kind != Kind::standard_output && kind != Kind::standard_error; }
  bool operator==(const LogDestination&) const = default;
};

struct JsonLogSettings {
  std::string date_format = "yyyy-MM-dd'T'HH:mm:ss.SSSXXX";
  std::string timestamp_key = "timestamp";
  std::string level_key = "level";
  std::string logger_key = "logger";
  std::string message_key = "message";
  std::string thread_key = "thread";
  std::vector<LogField> meta_data;  ///< members that every line gets
};

struct LogHandlerSettings {
  std::string name;
  LogLevel level = LogLevel::trace;
  std::string pattern = default_log_pattern;
  LogDestination destination;
  std::optional<JsonLogSettings> json;  ///< if set, the pattern is not used
};

enum class LogOverflow : std::uint8_t { block, discard };

struct AsyncHandlerSettings {
  std::string name;
  LogLevel level = LogLevel::trace;
  std::size_t queue_length = 512;
  LogOverflow overflow = LogOverflow::block;
  std::vector<std::string> subhandlers;
};

struct LogCategorySettings {
  std::string category;           ///< dotted; it covers those below it
  std::optional<LogLevel> level;  ///< none: its parent's
  std::vector<std::string> handlers;
  bool use_parent_handlers = true;
};

struct LogSettings {
  LogLevel root_level = LogLevel::info;
  std::vector<std::string> root_handlers;
  std::vector<LogCategorySettings> categories;
  std::vector<LogHandlerSettings> handlers;
  std::vector<AsyncHandlerSettings> async_handlers;
};

/// INFO and above to standard output and to server.log in `log_folder`, which rolls over daily.
LogSettings default_log_settings(const std::filesystem::path& log_folder);

}  // namespace reeve
