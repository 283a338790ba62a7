#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <utility>

#include "server/http/message.hpp"
#include "server/logging/json_log_format.hpp"
#include "server/support/caller.hpp"
#include "server/support/clock.hpp"
#include "server/support/log.hpp"

namespace reeve::containers {

/// How a request ended.
struct AccessRecord {
  std::string_view client;
  bool is_secure = false;
  int status = 0;
  std::size_t bytes = 0;
  const Caller* caller = nullptr;
  std::string_view application;
  std::string_view component;
  std::string_view work_manager;
  Duration queue_wait{};
  Duration thread_time{};
  Duration duration{};
  std::string_view refusal;
};

/// Thread-safe. A default-built one is off.
class AccessLog {
 public:
  AccessLog() = default;
  /// `file` comes from Logging::file_logger(). Without `json`, it writes the Common Log Format and some more fields.
  AccessLog(Logger file, const std::optional<JsonLogSettings>& json) : file_(std::move(file)) {
    if (json) json_.emplace(*json);
  }

  bool is_on() const { return file_.enabled(LogLevel::info); }

  /// The trace and the log fields are those of the current call context.
  void write(const http::Request& request, const AccessRecord& record) const;

 private:
  Logger file_;
  std::optional<JsonLogFormat> json_;
};

}  // namespace reeve::containers
