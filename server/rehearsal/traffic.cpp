#include "server/rehearsal/traffic.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <utility>

#include <fmt/format.h>

namespace reeve::rehearsal {
namespace {

using scheduler::TaskRecord;

std::string name_of(const Origin& origin) {
  if (origin.work_manager.empty()) return "components past the most that the server can name";
  return fmt::format("{} of {}", origin.work_manager, origin.application.empty() ? "the server" : origin.application);
}

/// Empty if the task is replayed.
std::string_view reason_to_leave_out(const Traffic::Arrival& arrival, const Origin& origin) {
  const auto& refusal = arrival.task->refusal;
  if (!origin.is_declared) return "no descriptor that is deployed now defines that work manager";
  if (refusal == scheduler::Refusal::stopped || refusal == scheduler::Refusal::stuck_threads) {
    return "they were refused because of a stop, or of stuck threads";
  }
  return arrival.cost_from == nullptr ? "none of their component ran, so their cost is unknown" : "";
}

/// Empty if all of the task is replayed.
std::string_view part_left_out(const TaskRecord& task) {
  if (task.is_deferred) return "they are rehearsed, but not the time for which their deferred replies held capacity";
  return task.can_share_lease ? "they are rehearsed, but their shared reads take no connection" : "";
}

/// True also for work that had ended before its result was asked for, since under other settings it might not have.
bool may_have_waited_for(const TaskRecord& waiter, const TaskRecord& scheduled) {
  constexpr Duration rounding = std::chrono::microseconds{10};
  return waiter.serial < scheduled.serial && scheduled.end() <= waiter.end() + rounding;
}

/// The tasks of one origin that ran. Each of its refused tasks is given the cost of one of them.
class StandIns {
 public:
  void add(const TaskRecord& task) { tasks_.push_back(&task); }

  /// The choice is random, since a burst of refused tasks that all had one cost would make a burst of work that never
  /// was. Null if no task ran.
  const TaskRecord* choose_near(TimePoint time) {
    constexpr std::size_t choices = 1024;
    if (tasks_.empty()) return nullptr;
    const std::size_t count = std::min(choices, tasks_.size());
    while (first_ + count < tasks_.size() && tasks_[first_ + count / 2]->arrival < time) ++first_;
    return tasks_[first_ + random_() % count];
  }

 private:
  std::vector<const TaskRecord*> tasks_;
  std::size_t first_ = 0;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a rehearsal must repeat
};

}  // namespace

Traffic::Traffic(const Recording& recording) : recording_(recording), left_out_(recording.left_out) {
  choose_period();
  const std::vector<Arrival> all = arrivals_with_work();

  std::unordered_map<std::uint64_t, Task> waiters;
  for (const Arrival& each : all) {
    if (each.task->work_wait.count() > 0) waiters.emplace(each.task->serial, each.task);
  }
  for (const Arrival& each : all) {
    const auto waiter = each.task->scheduled_by != 0 ? waiters.find(each.task->scheduled_by) : waiters.end();
    const bool is_awaited = waiter != waiters.end() && may_have_waited_for(*waiter->second, *each.task);
    (is_awaited ? awaited_[waiter->second] : arrivals_).push_back(each);
  }
  backlog_ = std::ranges::count_if(arrivals_, [this](const Arrival& each) { return each.task->arrival < began_; });
  sum_up();
}

void Traffic::choose_period() {
  began_ = recording_.began;
  ended_ = began_;
  TimePoint first_since_change = never;
  std::size_t earlier = 0;
  for (const TaskRecord& task : recording_.tasks) {
    if (!recording_.origins[task.origin].is_declared || task.arrival < recording_.began) continue;
    ended_ = std::max(ended_, task.arrival);
    earlier += task.arrival < recording_.changed_at ? 1 : 0;
    if (task.arrival >= recording_.changed_at) first_since_change = std::min(first_since_change, task.arrival);
  }
  ended_ += std::chrono::microseconds{1};
  if (first_since_change != never) began_ = first_since_change;
  is_of_earlier_settings_ = earlier > 0 && first_since_change == never;
  if (earlier > 0 && !is_of_earlier_settings_) {
    left_out_.push_back(tasks_text(earlier) + " from before the last change of a setting.");
  }
}

std::vector<Traffic::Arrival> Traffic::arrivals_with_work() {
  std::vector<StandIns> stand_ins(recording_.origins.size());
  std::vector<Arrival> all;
  for (const TaskRecord& task : recording_.tasks) {
    if (!task.refusal) stand_ins[task.origin].add(task);
    if (task.end() >= began_) all.push_back({&task, &task});
  }
  std::ranges::stable_sort(all, {}, [](const Arrival& each) { return each.task->arrival; });

  std::map<std::pair<std::string, std::string_view>, std::size_t> reasons;
  for (Arrival& each : all) {
    const Origin& origin = recording_.origins[each.task->origin];
    if (each.task->refusal) each.cost_from = stand_ins[each.task->origin].choose_near(each.task->arrival);
    std::string_view reason = reason_to_leave_out(each, origin);
    if (!reason.empty()) each.cost_from = nullptr;
    if (reason.empty()) reason = part_left_out(*each.task);
    if (!reason.empty()) ++reasons[{name_of(origin), reason}];
  }
  std::erase_if(all, [](const Arrival& each) { return each.cost_from == nullptr; });
  for (const auto& [what, count] : reasons) {
    left_out_.push_back(fmt::format("{} under {}: {}.", tasks_text(count), what.first, what.second));
  }
  return all;
}

void Traffic::sum_up() {
  FigureTable table;
  std::vector<Figures*> of_origin;
  of_origin.reserve(recording_.origins.size());
  for (const Origin& origin : recording_.origins) {
    of_origin.push_back(&table.of({origin.application, origin.work_manager}, origin.component));
  }
  std::vector<Task> to_count;
  for (const Arrival& each : arrivals()) {
    for (to_count.push_back(each.task); !to_count.empty();) {
      const Task task = to_count.back();
      to_count.pop_back();
      of_origin[task->origin]->add(*task);
      for (const Arrival& awaited : awaited_by(task)) to_count.push_back(awaited.task);
    }
  }
  recorded_ = table.summaries();
}

std::span<const Traffic::Arrival> Traffic::awaited_by(Task task) const {
  const auto found = task->work_wait.count() > 0 ? awaited_.find(task) : awaited_.end();
  return found != awaited_.end() ? found->second : std::span<const Arrival>{};
}

}  // namespace reeve::rehearsal
