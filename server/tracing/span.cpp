#include "server/tracing/span.hpp"

#include <algorithm>
#include <cstddef>
#include <new>
#include <string>
#include <utility>

#include "server/support/utf8.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::tracing {
namespace {

constexpr std::size_t longest_span_text = 2048;

std::string span_text(std::string_view bytes) { return to_valid_utf8(bytes, longest_span_text); }

/// If the caller records the trace and this server does not, other services must not be given a parent that nobody
/// exports. So the caller's span stands for all of this server's.
SpanId id_for_child_of(const TraceContext& parent) {
  if (!parent.id) return 0;
  return parent.is_sampled && parent.tracer == nullptr && parent.span != 0 ? parent.span : new_span_id();
}

}  // namespace

Span::Span(const TraceContext& parent, SpanKind kind, std::string_view application)
    : id_(id_for_child_of(parent)), tracer_(parent.tracer) {
  if (tracer_ == nullptr) return;
  data_ = std::make_unique<SpanData>(SpanData{.trace = parent.id,
                                              .id = id_,
                                              .parent = parent.span,
                                              .trace_state = parent.state,
                                              .application = span_text(application),
                                              .kind = kind,
                                              .start = wall_now()});
}

Span& Span::set_name(std::string_view name) {
  if (data_) data_->name = span_text(name);
  return *this;
}

Span& Span::set(std::string_view key, std::string_view text) {
  if (data_ && !text.empty()) data_->attributes.push_back({key, span_text(text)});
  return *this;
}

Span& Span::set(std::string_view key, std::int64_t number) {
  if (data_) data_->attributes.push_back({key, number});
  return *this;
}

Span& Span::set_application(std::string_view application) {
  if (data_) data_->application = span_text(application);
  return *this;
}

Span& Span::extend_back(Duration span) {
  if (data_) data_->start -= std::max(span, Duration::zero());
  return *this;
}

void Span::fail(std::string_view type, std::string_view description) {
  if (!data_ || data_->error) return;
  set("error.type", type);
  data_->error = span_text(description);
}

void Span::record() noexcept try {
  const std::unique_ptr<SpanData> data = std::move(data_);
  data->end = std::max(wall_now(), data->start);  // the calendar's clock may have been set back
  tracer_->record(std::move(*data));
} catch (const std::bad_alloc&) {
  // The work goes on even if its span is lost.
}

void record_queue_wait(const TraceContext& parent, const QueueWait& wait) {
  if (parent.tracer == nullptr) return;
  Span{parent, SpanKind::internal, wait.application}
      .set_name(std::string{"queue "}.append(wait.queue))
      .extend_back(wait.length)
      .set("reeve.queue.name", wait.queue)
      .set("reeve.queue.limit", wait.limit.empty() ? "none" : wait.limit)
      .set("reeve.queue.constraint", wait.constraint);
}

}  // namespace reeve::tracing
