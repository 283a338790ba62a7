#include "server/scheduler/cpu_limiter.hpp"

#include <algorithm>

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr double crowded_load_per_cpu = 4;
constexpr double stretching_load_per_cpu = 2;
/// A blocking component that wants less than this part of the CPUs may overtake classes that wait for a CPU.
constexpr double negligible_part_of_cpus = 0.125;

constexpr Duration pacer_slack = 5ms;
constexpr double longest_paced_cpu = 20e-3;

constexpr Duration long_running_age = 50ms;
constexpr Duration endless_age = 5s;

}  // namespace

Demand Demand::expected_of(const Cost& cost) {
  return {cost.weight(), cost.cost_class() == CostClass::brief ? Kind::brief : Kind::ordinary};
}

Demand Demand::when_runnable(Duration age) {
  // At full weight, a few long tasks would shut out the quick ones of their own component.
  if (age < long_running_age) return {1, Kind::ordinary};
  return {0.5, age < endless_age ? Kind::long_running : Kind::endless};
}

bool CpuLimiter::is_crowded_for(const ComponentLoad& component) const {
  // Waiting out a crowd makes sense only if it will soon be gone. So a component does not wait for the long tasks of
  // others, and nobody waits for tasks that may spin for ever.
  const double long_of_others = load_of(Demand::Kind::long_running) - component.long_running_load;
  return load_ - long_of_others - load_of(Demand::Kind::endless) >= crowded_load_per_cpu * std::max(cpus_, 1.0);
}

bool CpuLimiter::allows(const ComponentLoad& component, bool is_first_in_line, TimePoint now) const {
  const bool may_use_cpus = is_first_in_line || !is_saturated();
  switch (component.cost.cost_class()) {
    case CostClass::brief: return may_use_cpus && load_of(Demand::Kind::brief) < cpus_;
    case CostClass::computes:
      return !is_saturated() || (is_first_in_line && component.load < 1 && !is_crowded_for(component));
    case CostClass::blocks: break;
  }
  if (!may_use_cpus && (component.running + 1) * component.cost.weight() > negligible_part_of_cpus * cpus_)
    return false;
  return component.running == 0 || (!is_crowded_for(component) && pacer_ < now + pacer_slack);
}

bool CpuLimiter::may_allow_any() const {
  return waiting(CostClass::computes) > 0 || waiting(CostClass::blocks) > 0 || load_of(Demand::Kind::brief) < cpus_;
}

void CpuLimiter::note_start(const ComponentLoad& component, TimePoint now) {
  // A task that sleeps and then computes looks free while it sleeps, so the pacer books its CPU time in advance. A task
  // that starts although the pacer is already ahead books nothing, or such tasks could keep it ahead for ever.
  if (component.cost.cost_class() != CostClass::blocks || pacer_ >= now + pacer_slack) return;
  const double stretch = std::max(1.0, load_ / (stretching_load_per_cpu * cpus_));
  const std::chrono::duration<double> step{std::min(component.cost.cpu(), longest_paced_cpu) / cpus_ * stretch};
  pacer_ = std::max(pacer_, now) + std::chrono::duration_cast<Duration>(step);
}

void CpuLimiter::change_demand(ComponentLoad& component, Demand from, Demand to) {
  load_by_kind_[static_cast<std::size_t>(from.kind)] -= from.weight;
  load_by_kind_[static_cast<std::size_t>(to.kind)] += to.weight;
  load_ += to.weight - from.weight;
  component.load += to.weight - from.weight;
  if (from.kind == Demand::Kind::long_running) component.long_running_load -= from.weight;
  if (to.kind == Demand::Kind::long_running) component.long_running_load += to.weight;
}

void CpuLimiter::count_waiting(ComponentLoad& component, int queues) {
  waiting_[static_cast<std::size_t>(component.counted_as)] -= component.waiting;
  component.waiting += queues;
  component.counted_as = component.cost.cost_class();
  waiting_[static_cast<std::size_t>(component.counted_as)] += component.waiting;
}

}  // namespace reeve::scheduler
