#include "server/logging/log_output.hpp"

#include <pthread.h>

#include <cstdio>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "server/support/log_patience.hpp"
#include "server/support/signals_blocked.hpp"

namespace reeve {
namespace {

std::uint64_t count_dropped_lines(const LogQueue::Contents& batch) {
  std::uint64_t sum = 0;
  for (const auto& [application, count] : batch.dropped) sum += count;
  return sum;
}

}  // namespace

LogOutput::LogOutput() {
  const SignalsBlocked blocked;
  thread_ = std::thread([this] { run(); });
}

LogOutput::~LogOutput() {
  {
    const Lock lock{mutex_};
    stopping_ = true;
    work_added_.notify_one();
  }
  thread_.join();
}

void LogOutput::set_destination(const LogDestination& destination, const LogFormatter& formatter) {
  {
    const Lock lock{mutex_};
    next_setup_ = {destination, formatter};
  }
  reopen();
}

void LogOutput::reopen() {
  const Lock lock{mutex_};
  reopen_requested_ = true;
  work_added_.notify_one();
}

void LogOutput::push(const accounts::OwnerRef& owner, LogLine line) {
  if (line.queueing.overflow == LogOverflow::block && !may_wait_for_log) line.queueing = {};
  const Lock lock{mutex_};
  for (;;) {
    if (queue_.empty()) work_added_.notify_one();
    if (queue_.try_push(owner, line)) return;
    if (line.queueing.overflow == LogOverflow::discard) {
      queue_.count_dropped(owner);
      return;
    }
    progressed_.wait(mutex_);
  }
}

bool LogOutput::flush(TimePoint deadline) {
  const Lock lock{mutex_};
  const std::uint64_t last = batches_taken_ + (queue_.empty() && !reopen_requested_ ? 0 : 1);
  while (batches_done_ < last && progressed_.wait(mutex_, deadline)) {
  }
  return batches_done_ >= last;
}

accounts::Statement LogOutput::statement() {
  const Lock lock{mutex_};
  return queue_.statement();
}

void LogOutput::run() {
  ::pthread_setname_np(::pthread_self(), "log-writer");
  while (auto batch = take_batch()) write(std::move(*batch));
}

std::optional<LogQueue::Contents> LogOutput::take_batch() {
  const Lock lock{mutex_};
  batches_done_ = batches_taken_;
  progressed_.notify_all();
  while (queue_.empty() && !reopen_requested_) {
    if (stopping_) return std::nullopt;
    work_added_.wait(mutex_);
  }

  ++batches_taken_;
  must_reopen_ = std::exchange(reopen_requested_, false);
  if (must_reopen_) setup_ = next_setup_;
  progressed_.notify_all();
  return queue_.take_all();
}

void LogOutput::write(LogQueue::Contents batch) {
  const LogDestination& destination = setup_.destination;
  const std::vector<LogLine> lines = batch.merge();
  try {
    if (!std::exchange(opened_before_, true) && !destination.append &&
        std::filesystem::is_regular_file(destination.path)) {
      std::filesystem::resize_file(destination.path, 0);
    }
    // The new sink opens before the old one closes. Otherwise the reader of a named pipe would see the end of the file.
    if (must_reopen_ || !sink_) sink_ = std::make_unique<LogSink>(destination);
    LogSink& sink = *sink_;
    if (lines.empty()) return;
    if (failing_) sink.write(lines.front().time, "\n");  // the failure may have cut a line short
    for (const LogLine& line : lines) sink.write(line.time, line.text);
    if (lost_ > 0 || !batch.dropped.empty()) write_loss_notice(batch, sink);
    sink.flush();
    failing_ = false;
    lost_ = 0;
  } catch (const std::exception& error) {
    sink_.reset();  // the next batch opens it again
    lost_ += lines.size() + count_dropped_lines(batch);
    if (std::exchange(failing_, true)) return;
    std::fprintf(stderr, "reeve: lines for %s are lost until it can be written again: %s\n", destination.path.c_str(),
                 error.what());
  }
}

void LogOutput::write_loss_notice(const LogQueue::Contents& batch, LogSink& sink) const {
  std::string message = fmt::format("up to {} lines were lost: the log could not be written{}",
                                    lost_ + count_dropped_lines(batch), lost_ > 0 ? "" : " fast enough");
  for (const auto& [application, count] : batch.dropped) {
    if (!application.empty()) message += fmt::format("; {} of application '{}'", count, application);
  }
  const auto now = std::chrono::system_clock::now();
  sink.write(now, setup_.formatter.format({now, LogLevel::warn, "reeve.logging", message, {.thread = "log-writer"}}));
}

}  // namespace reeve
