#include "server/containers/telemetry_calls.hpp"

#include <bit>
#include <cstdint>
#include <vector>

#include "server/support/call_context.hpp"

namespace reeve::containers {
namespace {

void set_log_context(Call& call) {
  const auto [name, value] = call.message.read<wire::Text, wire::Text>();
  CallScope::set_log_fields(with_log_field(CallContext::current().log_fields, name, value));
}

void describe_trace(const Call& call) {
  const TraceContext& trace = CallContext::current().trace;
  if (trace.id) call.reply(to_hex(trace.id), traceparent_of(trace), trace.state ? *trace.state : "");
}

metrics::OwnMetricKind metric_kind_for(std::uint32_t update) {
  switch (update) {
    case REEVE_COUNTER_ADD: return metrics::OwnMetricKind::counter;
    case REEVE_GAUGE_SET:
    case REEVE_GAUGE_ADD: return metrics::OwnMetricKind::gauge;
    case REEVE_HISTOGRAM_OBSERVE: return metrics::OwnMetricKind::histogram;
    default: throw Failure{REEVE_UNKNOWN_OPERATION, "this server does not know that kind of metric"};
  }
}

}  // namespace

bool TelemetryCalls::receive(Call& call) const {
  switch (call.operation) {
    case REEVE_LOG_CONTEXT: set_log_context(call); return true;
    case REEVE_DESCRIBE_TRACE: describe_trace(call); return true;
    case REEVE_UPDATE_METRIC: update_metric(call); return true;
    default: return false;
  }
}

void TelemetryCalls::update_metric(Call& call) const {
  auto [update, name, value, packed_bounds] =
      call.message.read<std::uint32_t, wire::Text, wire::Number, wire::Reader>();
  const metrics::OwnMetricKind kind = metric_kind_for(update);
  std::vector<double> bounds;
  while (kind == metrics::OwnMetricKind::histogram && !packed_bounds.at_end() &&
         bounds.size() <= metrics::most_histogram_bounds) {
    bounds.push_back(std::bit_cast<double>(packed_bounds.next<wire::Number>()));
  }
  if (metrics_.update({kind, name, std::bit_cast<double>(value), update == REEVE_GAUGE_SET, bounds})) return;
  if (has_warned_of_limit_.exchange(true)) return;
  log_.warn("the metric '{}' and any further ones are dropped: an application may have {}", name,
            metrics::most_own_metrics);
}

}  // namespace reeve::containers
