// spdlog has one registry of loggers for the process, which refuses a second of one name. The server uses it too.
#include <string>

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

std::string use_library() {
  static const auto logger = spdlog::stdout_logger_mt("ok");
  return spdlog::get("ok")->name();
}
