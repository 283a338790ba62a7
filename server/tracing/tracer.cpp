#include "server/tracing/tracer.hpp"

#include <pthread.h>

#include <algorithm>

#include "server/support/signals_blocked.hpp"
#include "server/support/thread_name.hpp"
#include "server/tracing/otlp_client.hpp"

namespace reeve::tracing {
namespace {

/// The W3C asks that this many of a trace id's last bits be random.
constexpr std::uint64_t random_part_of_id = std::uint64_t{1} << 56U;

constexpr int attempts_for_a_batch = 5;
constexpr std::chrono::milliseconds first_retry_pause{500};

}  // namespace

Tracer::~Tracer() {
  stop_.request_stop();
  {
    const Lock lock{mutex_};
    work_added_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Tracer::configure(const std::optional<TracingSettings>& settings) {
  if (settings && !thread_.joinable()) {
    const SignalsBlocked blocked;
    thread_ = std::thread{[this] { run(); }};
  }
  const Lock lock{mutex_};
  work_added_.notify_one();
  if (!settings) {
    sampling_ = Sampling::off;
    settings_ = nullptr;
    status_.dropped += queue_.take(queue_.size()).size();
    status_.failure.clear();
    return;
  }
  if (!settings_ || *settings_ != *settings) settings_ = std::make_shared<const TracingSettings>(*settings);
  queue_.set_total(settings->most_queued);
  sample_threshold_ = static_cast<std::uint64_t>(settings->sample_ratio * static_cast<double>(random_part_of_id));
  sampling_ = settings->follows_caller ? Sampling::by_caller_or_ratio : Sampling::by_ratio;
}

TraceContext Tracer::join(std::optional<TraceContext> caller) {
  const bool has_caller = caller.has_value();
  TraceContext trace = has_caller ? std::move(*caller) : TraceContext{.id = new_trace_id()};
  const Sampling sampling = sampling_.load(std::memory_order_relaxed);
  if (sampling != Sampling::off && (!has_caller || sampling == Sampling::by_ratio)) {
    trace.is_sampled = trace.id.low % random_part_of_id < sample_threshold_.load(std::memory_order_relaxed);
  }
  trace.tracer = sampling != Sampling::off && trace.is_sampled ? this : nullptr;
  return trace;
}

void Tracer::record(SpanData span) {
  const Lock lock{mutex_};
  if (!settings_) return;
  queue_.push(std::move(span));
  if (queue_.size() == 1 || queue_.size() == settings_->largest_batch) work_added_.notify_one();
}

void Tracer::flush(Duration timeout) {
  const TimePoint deadline = after(Clock::now(), timeout);
  const Lock lock{mutex_};
  const std::uint64_t failures = status_.failed_exports;
  is_flushing_ = true;
  work_added_.notify_one();
  while (queue_.size() + sending_ > 0 && status_.failed_exports == failures && progressed_.wait(mutex_, deadline)) {
  }
  is_flushing_ = false;
}

TracerStatus Tracer::status() const {
  const Lock lock{mutex_};
  TracerStatus status = status_;
  status.is_on = settings_ != nullptr;
  status.queued = queue_.size() + sending_;
  status.dropped += queue_.dropped();
  return status;
}

std::optional<accounts::Statement> Tracer::statement() const {
  const Lock lock{mutex_};
  return settings_ ? std::optional{queue_.statement()} : std::nullopt;
}

void Tracer::run() {
  this_thread_name = "span-exporter";
  ::pthread_setname_np(::pthread_self(), "span-exporter");
  OtlpClient client;
  for (std::vector<SpanData> batch = take_batch(); !batch.empty(); batch = take_batch()) {
    const bool is_delivered = deliver(client, batch);
    const Lock lock{mutex_};
    (is_delivered ? status_.exported : status_.dropped) += std::exchange(sending_, 0);
    progressed_.notify_all();
  }
}

std::vector<SpanData> Tracer::take_batch() {
  const Lock lock{mutex_};
  std::optional<TimePoint> waiting_since;
  while (!stop_.stop_requested()) {
    if (queue_.size() == 0) {
      waiting_since.reset();
      work_added_.wait(mutex_);
      continue;
    }
    if (!waiting_since) waiting_since = Clock::now();
    const TimePoint due = after(*waiting_since, settings_->delay);
    if (is_flushing_ || queue_.size() >= settings_->largest_batch || Clock::now() >= due) {
      std::vector<SpanData> batch = queue_.take(settings_->largest_batch);
      sending_ = batch.size();
      return batch;
    }
    work_added_.wait(mutex_, due);
  }
  return {};
}

bool Tracer::deliver(OtlpClient& client, const std::vector<SpanData>& batch) {
  Duration retry_pause = first_retry_pause;
  for (int attempt = 1;; ++attempt) {
    const SettingsRef current = settings();
    if (!current || stop_.stop_requested()) return false;
    const std::optional<ExportFailure> failure = client.send(batch, *current, stop_.get_token());
    note_attempt(failure ? failure->reason : "");
    if (!failure) return true;
    if (!failure->is_retryable || attempt == attempts_for_a_batch) return false;
    // Up to half is added at random, so that the servers which lost a collector do not all come back at once.
    pause(retry_pause + retry_pause * static_cast<int>(new_span_id() % 50) / 100);
    retry_pause *= 2;
  }
}

// Only a change is logged, so that an outage is two lines.
void Tracer::note_attempt(const std::string& failure) {
  {
    const Lock lock{mutex_};
    if (!failure.empty()) ++status_.failed_exports;
    progressed_.notify_all();
    if (std::exchange(status_.failure, failure).empty() == failure.empty()) return;
  }
  if (failure.empty()) {
    log_.info("the collector takes spans again");
  } else {
    log_.warn("spans cannot be sent to the collector: {}", failure);
  }
}

void Tracer::pause(Duration span) {
  const TimePoint deadline = Clock::now() + span;
  const Lock lock{mutex_};
  const SettingsRef before = settings_;
  while (!stop_.stop_requested() && !is_flushing_ && settings_ == before && work_added_.wait(mutex_, deadline)) {
  }
}

Tracer::SettingsRef Tracer::settings() const {
  const Lock lock{mutex_};
  return settings_;
}

}  // namespace reeve::tracing
