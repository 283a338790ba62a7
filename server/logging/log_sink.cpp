#include "server/logging/log_sink.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <utility>

#include <spdlog/sinks/basic_file_sink.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "server/support/errors.hpp"

namespace reeve {
namespace {

/// Lines arrive formatted.
class VerbatimFormatter final : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& line) override {
    line.append(message.payload.begin(), message.payload.end());
  }
  std::unique_ptr<formatter> clone() const override { return std::make_unique<VerbatimFormatter>(); }
};

std::shared_ptr<spdlog::sinks::sink> make_spdlog_sink(const LogDestination& destination) {
  using Kind = LogDestination::Kind;
  if (destination.kind == Kind::standard_output) return std::make_shared<spdlog::sinks::stdout_sink_st>();
  if (destination.kind == Kind::standard_error) return std::make_shared<spdlog::sinks::stderr_sink_st>();

  spdlog::file_event_handlers events;
  events.after_open = [](const std::string&, std::FILE* file) { ::fcntl(::fileno(file), F_SETFD, FD_CLOEXEC); };
  if (destination.kind == Kind::size_rotating_file) {
    return std::make_shared<spdlog::sinks::rotating_file_sink_st>(destination.path, destination.rotate_size,
                                                                  destination.max_backups, false, events);
  }
  return std::make_shared<spdlog::sinks::basic_file_sink_st>(destination.path, false, events);
}

}  // namespace

LogSink::LogSink(LogDestination destination)
    : destination_(std::move(destination)),
      suffix_(destination_.kind == LogDestination::Kind::periodic_file ? destination_.suffix : "") {
  open();
  struct stat file{};
  if (::stat(destination_.path.c_str(), &file) == 0 && file.st_size > 0) {
    latest_ = std::chrono::sys_seconds{std::chrono::seconds(file.st_mtime)};
  }
}

void LogSink::check(const LogDestination& destination) {
  using Kind = LogDestination::Kind;
  constexpr std::size_t most_backups = 200'000;  // spdlog's limit
  if (!destination.is_file()) return;
  if (destination.kind == Kind::size_rotating_file) {
    if (destination.rotate_size == 0) throw std::runtime_error("rotate-size must be above 0");
    if (destination.max_backups > most_backups) {
      throw std::runtime_error(fmt::format("max-backup-index must be at most {}", most_backups));
    }
  }
  if (destination.kind == Kind::periodic_file) {
    const DatePattern suffix{destination.suffix};
    const std::chrono::system_clock::time_point some_minute{std::chrono::hours(24)};
    if (suffix.format(some_minute) != suffix.format(some_minute + std::chrono::milliseconds(1001))) {
      throw std::runtime_error("the suffix must be a date pattern whose period is a minute or more");
    }
  }

  // Opening the file creates missing folders. So what must be writable is the file, or its nearest existing folder.
  const std::filesystem::path file = std::filesystem::absolute(destination.path);
  std::filesystem::path nearest = file;
  while (::access(nearest.c_str(), F_OK) != 0 && errno == ENOENT) nearest = nearest.parent_path();
  if (::access(nearest.c_str(), W_OK) != 0) throw_errno("cannot write " + file.string());
  if (std::filesystem::is_directory(file)) throw std::runtime_error(file.string() + " is a folder");
}

void LogSink::open() {
  sink_ = make_spdlog_sink(destination_);
  sink_->set_formatter(std::make_unique<VerbatimFormatter>());
}

void LogSink::write(std::chrono::system_clock::time_point time, std::string_view line) {
  if (destination_.kind == LogDestination::Kind::periodic_file) roll_over_if_due(time);
  sink_->log({time, {}, {}, spdlog::level::info, line});
}

void LogSink::flush() { sink_->flush(); }

void LogSink::roll_over_if_due(std::chrono::system_clock::time_point time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  if (second <= latest_) return;
  const std::chrono::sys_seconds previous = std::exchange(latest_, second);
  const std::string ended_period = suffix_.format(previous);
  if (previous == std::chrono::sys_seconds{} || ended_period == suffix_.format(second)) return;

  sink_->flush();
  std::filesystem::rename(destination_.path, destination_.path.string() + ended_period);
  open();
}

}  // namespace reeve
