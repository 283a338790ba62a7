// One step of a trace, from its start to its end. For one thread at a time.
//
//   Span span{CallContext::current().trace, SpanKind::client, application};
//   if (span.is_recorded()) span.set_name(...).set("db.system.name", "sqlite");
//
// A span that is not recorded only draws an id. It reads no clock and allocates nothing, and its setters do nothing.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "server/support/call_context.hpp"
#include "server/tracing/span_data.hpp"

namespace reeve::tracing {

class Span {
 public:
  /// Starts a child of `parent.span`. Outside a trace it does nothing at all.
  Span(const TraceContext& parent, SpanKind kind, std::string_view application);
  ~Span() { end(); }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

  bool is_recorded() const { return data_ != nullptr; }

  /// `outer`, changed so that what runs in it belongs to this span.
  CallContext inside(CallContext outer) const {
    outer.trace.span = id_;
    return outer;
  }

  // Texts may be any bytes, and are cut at 2,048 of them. An attribute whose text is empty is left out. Keys are
  // literals.
  Span& set_name(std::string_view name);
  Span& set(std::string_view key, std::string_view text);
  Span& set(std::string_view key, std::int64_t number);
  Span& set_application(std::string_view application);
  /// Makes it begin earlier.
  Span& extend_back(Duration span);

  /// `type` is a word from a small set, for the attribute error.type.
  void fail(std::string_view type, std::string_view description = {});

  /// Hands it to the tracer. Later calls do nothing.
  void end() noexcept {
    if (data_) record();
  }

 private:
  void record() noexcept;

  SpanId id_ = 0;
  Tracer* tracer_ = nullptr;
  std::unique_ptr<SpanData> data_;
};

/// A wait that has just ended.
struct QueueWait {
  std::string_view application;
  std::string_view queue;  ///< the name of the work manager, pool, destination, data source or bean
  Duration length{};
  std::string_view limit;       ///< the kind of limit that held it, such as "max-threads"; empty if none did
  std::string_view constraint;  ///< that limit's name, if it has one
};

/// Records the wait as a child of `parent.span`, if the trace is recorded.
void record_queue_wait(const TraceContext& parent, const QueueWait& wait);

}  // namespace reeve::tracing
