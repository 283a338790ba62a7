#include "server/scheduler/run_table.hpp"

#include <chrono>
#include <cstddef>

namespace reeve::scheduler {
namespace {

constexpr Duration youngest_sampled = std::chrono::microseconds(500);
constexpr std::size_t heavy_samples = 32;
constexpr std::size_t other_samples = 8;

/// Whether the load would be far from the truth if this task blocked or woke up without our noticing.
bool is_heavy(const Run& run) { return run.demand.weight >= 0.25 || run.queue->component->cost.cpu() > 1e-3; }

}  // namespace

Run& RunTable::add(const Run& run) {
  if (spare_.empty()) spare_.push_back(storage_.emplace_back());
  Run& added = spare_.back();
  spare_.erase(added);
  added = run;
  running_.push_back(added);
  return added;
}

void RunTable::remove(Run& run) {
  run.serial = 0;
  running_.erase(run);
  spare_.push_back(run);
}

void RunTable::choose_samples(TimePoint now, std::vector<Sample>& samples) {
  samples.clear();
  std::size_t heavy_left = heavy_samples;
  std::size_t others_left = other_samples;
  for (Run& run : running_) {
    if (run.waits || now - run.started < youngest_sampled) continue;
    std::size_t& left = is_heavy(run) ? heavy_left : others_left;
    if (left == 0) continue;
    --left;
    samples.push_back({.run = &run, .serial = run.serial, .thread = run.thread});
  }
  for (const Sample& sample : samples) running_.move_to_back(*sample.run);
}

}  // namespace reeve::scheduler
