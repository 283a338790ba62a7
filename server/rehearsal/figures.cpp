#include "server/rehearsal/figures.hpp"

#include <algorithm>
#include <numeric>

namespace reeve::rehearsal {
namespace {

double mean_of(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double p99_of(std::vector<float> values) {
  const auto place = values.begin() + static_cast<std::ptrdiff_t>(values.size() * 99 / 100);
  std::ranges::nth_element(values, place);
  return *place;
}

}  // namespace

std::string_view limit_that_bound(const scheduler::TaskRecord& task) {
  constexpr Duration noticeable = std::chrono::milliseconds{1};
  if (task.refusal) return name_of(*task.refusal);
  if (task.lease_wait > noticeable && task.lease_wait > task.wait) return name_of(scheduler::Limit::data_source);
  return task.wait > noticeable && task.held_by != scheduler::Limit::none ? name_of(task.held_by) : "";
}

void Figures::add(const scheduler::TaskRecord& task) {
  if (const std::string_view limit = limit_that_bound(task); !limit.empty()) ++limits_[limit];
  if (task.refusal) {
    ++refused_;
    return;
  }
  waits_ms_.push_back(static_cast<float>(to_milliseconds(task.wait)));
  responses_ms_.push_back(static_cast<float>(to_milliseconds(task.end() - task.arrival)));
  lease_wait_ms_ += to_milliseconds(task.lease_wait);
  thread_time_ms_ += to_milliseconds(task.run);
}

void Figures::add(const Figures& other) {
  waits_ms_.insert(waits_ms_.end(), other.waits_ms_.begin(), other.waits_ms_.end());
  responses_ms_.insert(responses_ms_.end(), other.responses_ms_.begin(), other.responses_ms_.end());
  lease_wait_ms_ += other.lease_wait_ms_;
  thread_time_ms_ += other.thread_time_ms_;
  refused_ += other.refused_;
  for (const auto& [limit, count] : other.limits_) limits_[limit] += count;
}

Summary Figures::summary() const {
  Summary summary{.completed = waits_ms_.size(), .refused = refused_, .thread_time_ms = thread_time_ms_};
  if (!limits_.empty())
    summary.limit = std::ranges::max_element(limits_, {}, &decltype(limits_)::value_type::second)->first;
  if (waits_ms_.empty()) return summary;
  summary.mean_wait_ms = mean_of(waits_ms_);
  summary.p99_wait_ms = p99_of(waits_ms_);
  summary.mean_response_ms = mean_of(responses_ms_);
  summary.p99_response_ms = p99_of(responses_ms_);
  summary.mean_lease_wait_ms = lease_wait_ms_ / static_cast<double>(waits_ms_.size());
  return summary;
}

Summaries FigureTable::summaries() const {
  Summaries summaries;
  for (const auto& [manager, components] : figures_) {
    Figures all;
    for (const auto& [component, figures] : components) {
      const Summary summary = figures.summary();
      if (summary.completed + summary.refused > 0) summaries[manager].components[component] = summary;
      all.add(figures);
    }
    if (summaries.contains(manager)) summaries[manager].all = all.summary();
  }
  return summaries;
}

}  // namespace reeve::rehearsal
