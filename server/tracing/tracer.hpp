// Decides which traces are recorded, and sends their spans to the collector. Thread-safe. No other lock is taken under
// its mutex.
//
// Recording a span only queues it. A thread of the tracer's own sends the queue in batches. So a collector that is slow
// or down holds up nobody, and costs at most the queue and one batch.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/tracing/span_queue.hpp"
#include "server/tracing/tracing_settings.hpp"

namespace reeve::tracing {

class OtlpClient;

struct TracerStatus {
  bool is_on = false;
  std::string failure;  ///< why the latest attempt to send failed; empty if it succeeded
  std::size_t queued = 0;
  std::uint64_t exported = 0;
  std::uint64_t dropped = 0;  ///< for lack of room, or because the collector did not take them
  std::uint64_t failed_exports = 0;
};

class Tracer {
 public:
  /// Records nothing, and has no thread, until it is configured.
  explicit Tracer(Logger log = {}) : log_(std::move(log)) {}
  /// Drops what is queued.
  ~Tracer();

  /// std::nullopt turns tracing off. For one thread at a time.
  void configure(const std::optional<TracingSettings>& settings) EXCLUDES(mutex_);

  /// The parent for the first span that this server makes in a trace: the caller's span, or else none in a new trace.
  /// It takes no lock and allocates nothing.
  TraceContext join(std::optional<TraceContext> caller = std::nullopt);

  void record(SpanData span) EXCLUDES(mutex_);

  /// Sends what is queued now. Returns when that is done, when an attempt fails, or after `timeout`.
  void flush(Duration timeout = std::chrono::seconds{2}) EXCLUDES(mutex_);

  TracerStatus status() const EXCLUDES(mutex_);
  /// Returns std::nullopt while tracing is off.
  std::optional<accounts::Statement> statement() const EXCLUDES(mutex_);

 private:
  enum class Sampling : std::uint8_t { off, by_ratio, by_caller_or_ratio };
  using SettingsRef = std::shared_ptr<const TracingSettings>;

  void run() EXCLUDES(mutex_);
  /// Waits until a batch is due. It is empty when the tracer is being destroyed.
  std::vector<SpanData> take_batch() EXCLUDES(mutex_);
  /// Tries several times if the failure may pass. Returns whether the collector has taken the batch.
  bool deliver(OtlpClient& client, const std::vector<SpanData>& batch) EXCLUDES(mutex_);
  void note_attempt(const std::string& failure) EXCLUDES(mutex_);
  /// Ends early for a flush, for new settings, or for the destructor.
  void pause(Duration span) EXCLUDES(mutex_);
  SettingsRef settings() const EXCLUDES(mutex_);

  const Logger log_;
  std::atomic<Sampling> sampling_{Sampling::off};
  std::atomic<std::uint64_t> sample_threshold_{0};  ///< a trace is sampled if its id's low 56 bits are below this
  std::stop_source stop_;

  mutable Mutex mutex_;
  Condition work_added_;
  Condition progressed_;
  SettingsRef settings_ GUARDED_BY(mutex_);  ///< null while it is off
  SpanQueue queue_ GUARDED_BY(mutex_);
  std::size_t sending_ GUARDED_BY(mutex_) = 0;  ///< the size of the batch that has left the queue
  bool is_flushing_ GUARDED_BY(mutex_) = false;
  TracerStatus status_ GUARDED_BY(mutex_);  ///< `dropped` leaves out those that the queue has dropped

  std::thread thread_;
};

}  // namespace reeve::tracing
