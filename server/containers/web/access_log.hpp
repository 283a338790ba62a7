#pragma once

#include <string_view>

#include "server/http/message.hpp"
#include "server/support/caller.hpp"
#include "server/support/clock.hpp"
#include "server/support/log.hpp"

namespace reeve::containers {

/// How a request ended.
struct AccessRecord {
  int status = 0;
  std::size_t bytes = 0;
  const Caller* caller = nullptr;
  std::string_view application;
  std::string_view work_manager;
  Duration queue_wait{};
  Duration thread_time{};
  std::string_view refusal;
};

/// Writes the common log format, followed by the application, the work manager, both times in milliseconds and the
/// reason for a refusal.
void log_access(const Logger& log, std::string_view client, const http::Request& request, const AccessRecord& record);

}  // namespace reeve::containers
