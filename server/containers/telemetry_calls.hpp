// Serves a module's calls about its log context, its trace and its own metrics. Thread-safe.
#pragma once

#include <atomic>

#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/metrics/own_metrics.hpp"

namespace reeve::containers {

class TelemetryCalls {
 public:
  explicit TelemetryCalls(const ApplicationContext& context)
      : log_(context.log), metrics_(context.services.own_metrics.open(context.application)) {}

  /// Returns false for any other operation.
  bool receive(Call& call) const;

 private:
  void update_metric(Call& call) const;

  const Logger log_;
  mutable metrics::OwnMetrics metrics_;
  mutable std::atomic<bool> has_warned_of_limit_{false};
};

}  // namespace reeve::containers
