// The logging subsystem: hands out a Logger for each category, and decides where its lines go. Thread-safe.
//
// The thread that logs formats the line and queues it. Each destination has a thread of its own that writes. So a slow
// or full disk holds up nobody, unless the operator asks for that with an async handler that blocks.
#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/accounts/account_table.hpp"
#include "server/logging/log_settings.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/support/weak_list.hpp"

namespace reeve {

class LogCategory;
class LogOutput;
class LogRouting;
struct LogTable;

class Logging {
 public:
  /// Discards everything until it is configured.
  Logging();
  explicit Logging(const LogSettings& settings) : Logging() { configure(settings); }
  /// Flushes. Loggers may outlive it.
  ~Logging();

  /// Throws what configure() would, and changes nothing.
  static void check(const LogSettings& settings);

  /// Applies all of the settings or none, also to the loggers that exist already, and reopens every file. Throws
  /// std::runtime_error, whose text names the handler or category and the cause. It blocks.
  void configure(const LogSettings& settings);

  /// Opens every file anew, so that one which logrotate has moved away is created again.
  void reopen();

  /// The logger's lines count against `owner` in the destinations' queues. Null stands for the server.
  Logger logger(std::string_view category, accounts::OwnerRef owner = nullptr);

  /// A logger outside the categories. Its messages go to `path` with no pattern around them, for as long as a copy of
  /// it lives. It never blocks. Throws std::runtime_error if the file cannot be written.
  ///
  /// /dev/stdout shares the console's queue. Give `json` if the messages are JSON, so that a notice of lost lines is
  /// too.
  Logger file_logger(const std::filesystem::path& path, const std::optional<JsonLogSettings>& json = std::nullopt);

  /// Waits until what has been logged is written or lost. Returns false if that took longer than `timeout`.
  bool flush(Duration timeout = std::chrono::seconds(5));

  /// The queues of all destinations, added up.
  accounts::Statement statement();

 private:
  std::shared_ptr<const LogTable> compile(const LogRouting& routing) REQUIRES(mutex_);
  std::shared_ptr<LogOutput> output_for(const LogDestination& destination) REQUIRES(mutex_);
  std::vector<std::shared_ptr<LogOutput>> live_outputs() EXCLUDES(mutex_);

  Mutex mutex_;
  std::shared_ptr<const LogTable> table_ GUARDED_BY(mutex_);
  WeakList<LogCategory> categories_ GUARDED_BY(mutex_);
  std::map<std::string, std::weak_ptr<LogOutput>> outputs_ GUARDED_BY(mutex_);
  std::vector<std::shared_ptr<LogOutput>> handler_outputs_ GUARDED_BY(mutex_);
};

}  // namespace reeve
