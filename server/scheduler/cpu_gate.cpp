#include "server/scheduler/cpu_gate.hpp"

#include <algorithm>

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr double crowded_load_per_cpu = 4;
constexpr double stretching_load_per_cpu = 2;
/// A blocking component that wants less than this part of the CPUs need not wait for its turn at them.
constexpr double negligible_part_of_cpus = 0.125;

constexpr Duration pacer_slack = 5ms;
constexpr double longest_paced_cpu = 20e-3;

constexpr Duration long_running_age = 50ms;
constexpr Duration endless_age = 5s;

}  // namespace

Demand Demand::expected_of(const Cost& cost) {
  return {cost.weight(), cost.temper() == Temper::brief ? Kind::brief : Kind::ordinary};
}

Demand Demand::when_runnable(Duration age) {
  // At full weight, a few long requests would shut out the quick ones of their own component.
  return {age < long_running_age ? 1 : 0.5, age < endless_age ? Kind::ordinary : Kind::endless};
}

bool CpuGate::is_crowded() const {
  // Requests that spin for ever must not close the gate for ever to everyone else.
  return load_ - load_of(Demand::Kind::endless) >= crowded_load_per_cpu * std::max(cpus_, 1.0);
}

bool CpuGate::allows(const Profile& profile, bool in_turn, TimePoint now) const {
  const bool has_claim = in_turn || !is_saturated();
  switch (profile.cost.temper()) {
    case Temper::brief: return has_claim && load_of(Demand::Kind::brief) < cpus_;
    case Temper::computes: return !is_saturated() || (in_turn && profile.load < 1 && !is_crowded());
    case Temper::blocks: break;
  }
  if (!has_claim && (profile.running + 1) * profile.cost.weight() > negligible_part_of_cpus * cpus_) return false;
  return profile.running == 0 || (!is_crowded() && pacer_ < now + pacer_slack);
}

bool CpuGate::may_allow_any() const {
  return waiting(Temper::computes) > 0 || waiting(Temper::blocks) > 0 || load_of(Demand::Kind::brief) < cpus_;
}

void CpuGate::note_start(const Profile& profile, TimePoint now) {
  // A request that sleeps and then computes looks free while it sleeps, so its CPU time is booked in advance. One that
  // went past a closed pacer books nothing, or such starts could close it for good.
  if (profile.cost.temper() != Temper::blocks || pacer_ >= now + pacer_slack) return;
  const double stretch = std::max(1.0, load_ / (stretching_load_per_cpu * cpus_));
  const std::chrono::duration<double> step{std::min(profile.cost.cpu(), longest_paced_cpu) / cpus_ * stretch};
  pacer_ = std::max(pacer_, now) + std::chrono::duration_cast<Duration>(step);
}

void CpuGate::change_demand(Profile& profile, Demand from, Demand to) {
  load_by_kind_[static_cast<std::size_t>(from.kind)] -= from.weight;
  load_by_kind_[static_cast<std::size_t>(to.kind)] += to.weight;
  load_ += to.weight - from.weight;
  profile.load += to.weight - from.weight;
}

void CpuGate::count_waiting(Profile& profile, int lanes) {
  waiting_[static_cast<std::size_t>(profile.counted_as)] -= profile.waiting;
  profile.waiting += lanes;
  profile.counted_as = profile.cost.temper();
  waiting_[static_cast<std::size_t>(profile.counted_as)] += profile.waiting;
}

}  // namespace reeve::scheduler
