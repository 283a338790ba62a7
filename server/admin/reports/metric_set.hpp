// A status report as Prometheus text. Pure, so the metrics cannot disagree with `reeve status`.
#pragma once

#include <string>

#include "server/admin/api/replies.hpp"

namespace reeve::admin {

/// `status` must include the histograms.
std::string metrics_text(const json::object& status);

}  // namespace reeve::admin
