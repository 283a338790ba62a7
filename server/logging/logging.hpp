// The logging subsystem: hands out a Logger for each category, and decides where its lines go. Thread-safe.
//
// Whoever logs formats the line and queues it. Each destination has a thread that writes, so a slow or full disk
// holds up nobody, unless the operator asks for that with an async handler that blocks.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/logging/log_settings.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve {

class LogOutput;
class LogRouting;

class Logging {
 public:
  /// Discards everything until it is configured.
  Logging();
  explicit Logging(const LogSettings& settings) : Logging() { configure(settings); }
  /// Flushes. Loggers may outlive it.
  ~Logging();

  /// Throws what configure() would, and changes nothing.
  static void check(const LogSettings& settings);

  /// All or nothing; loggers already handed out follow. Every file is opened anew, so one that was moved away comes
  /// back. Throws std::runtime_error, whose text names the handler or category and the cause. It blocks.
  void configure(const LogSettings& settings);

  Logger logger(std::string_view category);

  /// A logger outside the categories, whose lines go bare to `path` for as long as a copy of it lives. It never
  /// blocks. Throws std::runtime_error if the file cannot be written.
  Logger file_logger(const std::filesystem::path& path);

  /// Waits until what has been logged is written or lost; false if that took longer than `timeout`.
  bool flush(Duration timeout = std::chrono::seconds(5));

 private:
  class Channel;

  void connect(Channel& channel, std::string_view category) REQUIRES(mutex_);
  std::shared_ptr<LogOutput> output_for(const LogDestination& destination) REQUIRES(mutex_);
  std::vector<std::shared_ptr<LogOutput>> live_outputs() REQUIRES(mutex_);

  Mutex mutex_;
  std::shared_ptr<const LogRouting> routing_ GUARDED_BY(mutex_);
  std::map<std::string, std::weak_ptr<Channel>, std::less<>> channels_ GUARDED_BY(mutex_);
  std::map<std::string, std::weak_ptr<LogOutput>> outputs_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<LogOutput>> handler_outputs_ GUARDED_BY(mutex_);
};

}  // namespace reeve
