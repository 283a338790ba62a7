#include "server/logging/log_output.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <exception>
#include <utility>

#include "server/support/log_patience.hpp"

namespace reeve {
namespace {

/// Bounds memory when lines are long and the disk has stalled.
constexpr std::size_t most_queued_log_bytes = std::size_t{16} << 20;

/// A thread started within its life takes no signal: not the operator's, nor the SIGPIPE of a closed console.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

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

void LogOutput::set_destination(const LogDestination& destination, const LogPattern& pattern) {
  {
    const Lock lock{mutex_};
    next_.destination = destination;
    next_.pattern = pattern;
  }
  reopen();
}

void LogOutput::reopen() {
  const Lock lock{mutex_};
  next_.reopen = true;
  work_added_.notify_one();
}

void LogOutput::push(std::chrono::system_clock::time_point time, std::string text, LogQueueing queueing) {
  if (queueing.overflow == LogOverflow::block && !may_wait_for_log) queueing = {};
  const Lock lock{mutex_};
  while (next_.lines.size() >= queueing.length || queued_bytes_ >= most_queued_log_bytes) {
    if (queueing.overflow == LogOverflow::discard) {
      ++next_.dropped;
      return;
    }
    progressed_.wait(mutex_);
  }
  queued_bytes_ += text.size();
  next_.lines.push_back({time, std::move(text)});
  if (next_.lines.size() == 1) work_added_.notify_one();
}

bool LogOutput::flush(TimePoint deadline) {
  const Lock lock{mutex_};
  const std::uint64_t last = batches_taken_ + (next_.lines.empty() && !next_.reopen ? 0 : 1);
  while (batches_done_ < last && progressed_.wait(mutex_, deadline)) {
  }
  return batches_done_ >= last;
}

void LogOutput::run() {
  ::pthread_setname_np(::pthread_self(), "log-writer");
  for (Batch batch; take(batch); batch.lines.clear()) write(batch);
}

bool LogOutput::take(Batch& batch) {
  const Lock lock{mutex_};
  batches_done_ = batches_taken_;
  progressed_.notify_all();
  while (next_.lines.empty() && !next_.reopen) {
    if (stopping_) return false;
    work_added_.wait(mutex_);
  }

  ++batches_taken_;
  queued_bytes_ = 0;
  batch.lines.swap(next_.lines);
  batch.dropped = std::exchange(next_.dropped, 0);
  batch.reopen = std::exchange(next_.reopen, false);
  if (batch.reopen) {
    batch.destination = next_.destination;
    batch.pattern = next_.pattern;
  }
  progressed_.notify_all();
  return true;
}

void LogOutput::write(const Batch& batch) {
  const LogDestination& destination = batch.destination;
  try {
    if (!std::exchange(opened_before_, true) && !destination.append &&
        std::filesystem::is_regular_file(destination.path)) {
      std::filesystem::resize_file(destination.path, 0);
    }
    if (batch.reopen) sink_.reset();
    LogSink& sink = sink_ ? *sink_ : sink_.emplace(destination);
    if (batch.lines.empty()) return;
    if (failing_) sink.write(batch.lines.front().time, "\n");  // the failure may have cut a line short
    for (const Line& line : batch.lines) sink.write(line.time, line.text);
    if (lost_ + batch.dropped > 0) write_notice(batch, sink);
    sink.flush();
    failing_ = false;
    lost_ = 0;
  } catch (const std::exception& error) {
    sink_.reset();  // the next batch starts afresh
    lost_ += batch.lines.size() + batch.dropped;
    if (std::exchange(failing_, true)) return;
    std::fprintf(stderr, "reeve: lines for %s are lost until it can be written again: %s\n", destination.path.c_str(),
                 error.what());
  }
}

void LogOutput::write_notice(const Batch& batch, LogSink& sink) const {
  const auto now = std::chrono::system_clock::now();
  const std::string message = fmt::format("up to {} lines were lost: the log could not be written{}",
                                          lost_ + batch.dropped, lost_ > 0 ? "" : " fast enough");
  sink.write(now, batch.pattern.format({now, LogLevel::warn, "reeve.logging", message, {.thread = "log-writer"}}));
}

}  // namespace reeve
