#include "server/scheduler/cost.hpp"

#include <algorithm>
#include <cmath>

namespace reeve::scheduler {
namespace {

constexpr int requests_remembered = 16;
constexpr double brief_seconds = 1e-4;

/// A measurement takes several system calls, so a component is measured once in this many seconds of its CPU time.
constexpr double cpu_per_measurement = 1e-3;

/// An unmeasured task is assumed to have used at most this much CPU time. After two such tasks the component is no
/// longer brief, and measurements then find its real cost.
constexpr double assumed_cpu = 1e-3;

/// Without a lower bound a mean would decay into a denormal number, and arithmetic on those is slow.
constexpr double least_mean = 1e-12;

constexpr double weight_steps = 65536;

}  // namespace

CostClass Cost::cost_class() const {
  if (cpu_ + blocked_ < brief_seconds && !makes_round_trips_) return CostClass::brief;
  return cpu_ >= blocked_ ? CostClass::computes : CostClass::blocks;
}

double Cost::weight() const {
  return cost_class() == CostClass::blocks ? std::floor(weight_steps * cpu_ / (cpu_ + blocked_)) / weight_steps : 1;
}

Usage Cost::likely_usage(Duration wall) const {
  if (cost_class() == CostClass::brief && to_seconds(wall) < brief_seconds) return {wall};
  return {std::min(wall, from_seconds(cpu_)), from_seconds(cpu_wait_)};
}

void Cost::note_cpu_wait(const Usage& usage) {
  cpu_wait_ = std::max(cpu_wait_ + (to_seconds(usage.cpu_wait) - cpu_wait_) / requests_remembered, least_mean);
}

bool Cost::take_measurement() {
  if (cost_class() == CostClass::brief) return false;
  unmeasured_cpu_ += std::max(cpu_, cpu_per_measurement / requests_remembered);
  if (unmeasured_cpu_ < cpu_per_measurement && learned_ >= requests_remembered) return false;
  unmeasured_cpu_ = 0;
  return true;
}

void Cost::learn(Duration wall, const std::optional<Usage>& usage, bool seen_blocked) {
  const double seconds = to_seconds(wall);
  makes_round_trips_ = false;
  if (usage) note_cpu_wait(*usage);
  if (seconds < brief_seconds) {
    blend(seconds, 0);
  } else if (usage) {
    blend(std::min(seconds, to_seconds(usage->cpu)), std::max(0.0, to_seconds(wall - usage->cpu - usage->cpu_wait)));
  } else if (cost_class() == CostClass::brief) {
    blend(seen_blocked ? cpu_ : std::min(seconds, assumed_cpu), seen_blocked ? seconds : 0);
  }
}

void Cost::learn_round_trip(Duration wall, const std::optional<Usage>& usage) {
  makes_round_trips_ = true;
  if (!usage) return;
  note_cpu_wait(*usage);
  blend(to_seconds(usage->cpu), std::max(0.0, to_seconds(wall - usage->cpu)));
}

void Cost::note_blocked(Duration span) { blocked_ += std::max(0.0, to_seconds(span) - blocked_) / requests_remembered; }

void Cost::note_overrun() { cpu_ += std::max(0.0, assumed_cpu - cpu_) / requests_remembered; }

void Cost::blend(double cpu, double blocked) {
  // This is a plain mean at first, so that the first task replaces the initial guess.
  learned_ = std::min(learned_ + 1, requests_remembered);
  const double gain = 1.0 / learned_;
  cpu_ += (cpu - cpu_) * gain;
  blocked_ = std::max(blocked_ + (blocked - blocked_) * gain, least_mean);
}

}  // namespace reeve::scheduler
