// Continues a message's trace, and its sender's log context, while the message is handled and settled.
#pragma once

#include <string_view>

#include "server/resources/messaging/message.hpp"
#include "server/support/call_context.hpp"
#include "server/support/wall_clock.hpp"
#include "server/threads/task.hpp"
#include "server/tracing/carried_context.hpp"
#include "server/tracing/span.hpp"

namespace reeve::resources {

/// Who gets a message.
struct Recipient {
  std::string_view application;
  std::string_view destination;
  std::string_view consumer;
  tracing::Tracer* tracer = nullptr;
};

/// The last time that a consumer could take no message, and why. A message that was sent before then was held by that.
struct ConsumerHold {
  std::string_view limit;  ///< a literal
  WallTime at;
};

/// Names a span by the semantic conventions. `operation` is "send" or "process".
void describe_messaging(tracing::Span& span, std::string_view operation, std::string_view destination);

/// Lives on the worker's stack.
class DeliveryScope {
 public:
  /// `task` is the one that has taken the message. `hold` is the limit that last held the consumer back before
  /// that task was created.
  DeliveryScope(const Recipient& recipient, const Message& message, const threads::Task& task, ConsumerHold hold);

  void note_failure(std::string_view reason) { span_.fail("_OTHER", reason); }

 private:
  /// A message that carries no trace starts one.
  static tracing::CarriedContext context_of(const Recipient& recipient, const Message& message);

  const tracing::CarriedContext carried_;
  const TraceContext parent_ = carried_.trace.value_or(TraceContext{});
  tracing::Span span_;
  const CallScope scope_{span_.inside({.trace = parent_, .log_fields = carried_.log_fields})};
};

}  // namespace reeve::resources
