// What code that logs needs, without spdlog's headers. logging/ decides where the lines go.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace reeve {

enum class LogLevel : std::uint8_t { trace, debug, info, warn, error, fatal, off };

/// What a Logger writes to. logging/ has one for each category. Thread-safe.
class LogChannel {
 public:
  virtual ~LogChannel() = default;

  /// Line breaks and control characters in `message` are escaped, so that it cannot forge another line.
  virtual void write(LogLevel level, std::string_view message) noexcept = 0;

  /// See Logger::write_under(). A channel that has no categories treats it as write().
  virtual void write_under(std::string_view /*subcategory*/, LogLevel level, std::string_view message) noexcept {
    if (level >= threshold) write(level, message);
  }

  std::atomic<LogLevel> threshold{LogLevel::info};
};

/// A cheap, copyable handle on a category. A default-built one discards. Thread-safe.
class Logger {
 public:
  Logger() = default;
  explicit Logger(std::shared_ptr<LogChannel> channel) : channel_(std::move(channel)) {}

  bool enabled(LogLevel level) const {
    return channel_ && level >= channel_->threshold.load(std::memory_order_relaxed);
  }

  void write(LogLevel level, std::string_view message) const {
    if (enabled(level)) channel_->write(level, message);
  }

  /// Writes under the category "CATEGORY.subcategory", whose level may differ. Nothing is kept for the name, so there
  /// may be any number of them.
  void write_under(std::string_view subcategory, LogLevel level, std::string_view message) const {
    if (channel_) channel_->write_under(subcategory, level, message);
  }

  template <typename... Args>
  void debug(fmt::format_string<Args...> format, Args&&... args) const {
    log(LogLevel::debug, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void info(fmt::format_string<Args...> format, Args&&... args) const {
    log(LogLevel::info, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) const {
    log(LogLevel::warn, format, fmt::make_format_args(args...));
  }
  template <typename... Args>
  void error(fmt::format_string<Args...> format, Args&&... args) const {
    log(LogLevel::error, format, fmt::make_format_args(args...));
  }

 private:
  void log(LogLevel level, fmt::string_view format, fmt::format_args args) const {
    if (enabled(level)) channel_->write(level, fmt::vformat(format, args));
  }

  std::shared_ptr<LogChannel> channel_;
};

}  // namespace reeve
