#include "server/scheduler/lease_bound.hpp"

#include <algorithm>
#include <cmath>

namespace reeve::scheduler {
namespace {

/// With this gain a bound applies from the 47th request, and one request without a lease lifts it for the next four.
constexpr double gain_of_means = 1.0 / 16;

/// While a request does other things for less than this, a second request would gain less than its wake-up costs.
constexpr double negligible_seconds = 1e-4;

}  // namespace

void LeaseBound::learn(const LeaseUse& use, Duration wall) {
  if (use.can_share || use.source == nullptr) {
    fraction_with_lease_ = fraction_with_lease_ > 0.01 ? fraction_with_lease_ * (1 - gain_of_means) : 0;
    return;
  }
  if (use.held == Duration::zero()) return;  // it was refused a connection, or has kept it
  const double held = to_seconds(use.held);
  const double other = std::max(0.0, to_seconds(wall - use.waited) - held);
  if (use.source != source_) {
    source_ = use.source;
    fraction_with_lease_ = 0;
    seconds_in_lease_ = held;
    seconds_outside_lease_ = other;
  }
  fraction_with_lease_ += (1 - fraction_with_lease_) * gain_of_means;
  seconds_in_lease_ += (held - seconds_in_lease_) * gain_of_means;
  seconds_outside_lease_ += (other - seconds_outside_lease_) * gain_of_means;
}

std::size_t LeaseBound::most_running() const {
  const std::size_t connections = source_->connections.load(std::memory_order_relaxed);
  if (seconds_outside_lease_ < negligible_seconds && seconds_outside_lease_ < seconds_in_lease_ / 2) return connections;
  const double elsewhere = static_cast<double>(connections) * seconds_outside_lease_ / seconds_in_lease_;
  return connections + static_cast<std::size_t>(std::ceil(std::min(2 * elsewhere, 1e9)));
}

bool LeaseBound::is_overdue(Duration age) const {
  return to_seconds(age) > 4 * (seconds_in_lease_ + seconds_outside_lease_) + 1e-3;
}

}  // namespace reeve::scheduler
