#include "server/deployment/dispatch/executors.hpp"

#include <algorithm>
#include <utility>

#include "descriptors/text.hpp"
#include "server/deployment/configuration/settings.hpp"

namespace reeve::deployment {
namespace {

constexpr std::size_t most_unknown_names = 100;
constexpr std::size_t longest_unknown_name = 1024;

using QueueLimits = containers::Binding::QueueLimits;

QueueLimits queue_limits_of(const descriptors::ThreadPool& pool) {
  QueueLimits limits{.name = "pool " + pool.name, .when_full = threads::Refusal::pool_full};
  if (pool.queue_length && !pool.blocking) {
    limits.most_requests = static_cast<std::size_t>(pool.max_threads) + static_cast<std::size_t>(*pool.queue_length);
  }
  return limits;
}

QueueLimits queue_limits_of(const descriptors::ResolvedWorkManager& work_manager) {
  QueueLimits limits;
  if (const auto& maximum = work_manager.max_threads; maximum && maximum->count > 0 && maximum->queue_size) {
    limits = {
        .name = "maximum " + maximum->id.name,
        .most_requests = static_cast<std::size_t>(*maximum->count) + static_cast<std::size_t>(*maximum->queue_size),
        .when_full = threads::Refusal::queue_size};
  }
  if (const auto& capacity = work_manager.capacity; capacity && capacity->count > 0) {
    const auto count = static_cast<std::size_t>(*capacity->count);
    if (count <= limits.most_requests) limits = {.name = "capacity " + capacity->id.name, .most_requests = count};
  }
  if (const auto& longest_wait = work_manager.options.max_queue_wait) limits.longest_wait = *longest_wait;
  return limits;
}

}  // namespace

Executors::Executors(SharedLimits& limits, threads::StuckWatch& stuck_watch, descriptors::Resolution resolution,
                     int version, Logger log, std::function<void()> on_stuck)
    : limits_(limits),
      stuck_watch_(stuck_watch),
      version_{resolution.application(), version},
      log_(std::move(log)),
      on_stuck_(std::move(on_stuck)) {
  follow(std::move(resolution));
}

void Executors::follow(descriptors::Resolution resolution) {
  const Lock lock{mutex_};
  resolution_ = std::make_shared<const descriptors::Resolution>(std::move(resolution));
  for (Entry& entry : entries_) entry.in_use = false;
  for (const auto& work_manager : resolution_->work_managers()) {
    if (!work_manager.id.application.empty()) entry_for(work_manager);
  }
  for (auto& [policy, binding] : bindings_) binding.bind(target_for(resolution_->find(policy.first, policy.second)));
}

const containers::Binding& Executors::bind(const std::string& module, const std::string& name) {
  const Lock lock{mutex_};
  return bind_locked(module, name);
}

const containers::Binding& Executors::bind_locked(const std::string& module, const std::string& name) {
  if (const auto known = bindings_.find({module, name}); known != bindings_.end()) return known->second;
  const descriptors::Dispatch dispatch = resolution_->find(module, name);
  if (dispatch.missing) {
    // An unknown name gets a binding of its own, so that it is reported once and a reload can give it a meaning. But an
    // application can make up names without end, so only the first few are kept.
    if (name.size() > longest_unknown_name || unknown_names_ >= most_unknown_names) {
      if (!std::exchange(has_dropped_a_name_, true)) {
        log_.warn(
            "{}: it looks up too many or too long names that are no work manager's. They get the default, and are not "
            "reported",
            resolution_->application());
      }
      return bind_locked(module, {});
    }
    ++unknown_names_;
    log_.warn("{}: there is no work manager {}, so the default is used", resolution_->application(),
              descriptors::quote(name));
  }
  containers::Binding::Target target = target_for(dispatch);
  containers::Binding& binding = bindings_[{module, name}];
  binding.bind(std::move(target));
  return binding;
}

containers::Binding::Target Executors::target_for(const descriptors::Dispatch& dispatch) {
  using Counts = containers::Binding::ThreadCounts;
  if (dispatch.pool != nullptr) {
    const Counts counts{.max = dispatch.pool->max_threads};
    return {entry_for(*dispatch.pool).executor, [counts] { return counts; },
            dispatch.pool->kind == descriptors::PoolKind::scheduled, queue_limits_of(*dispatch.pool)};
  }
  const Entry& entry = entry_for(*dispatch.work_manager);
  return {entry.executor,
          [manager = entry.as_work_manager()] {
            const threads::ConstraintCounts counts = manager->counts();
            return Counts{counts.min_threads, counts.max_threads};
          },
          false, queue_limits_of(*dispatch.work_manager)};
}

Executors::Entry& Executors::entry_for(const descriptors::ResolvedWorkManager& work_manager) {
  Entry*& found = work_manager_entries_[work_manager.id];
  if (found != nullptr && found->work_manager && found->in_use) return *found;

  if (found == nullptr) found = &entries_.emplace_back();
  Entry& entry = *found;
  if (entry.executor) {
    entry.as_work_manager()->change(limits_.settings_for(work_manager));
  } else {
    entry.executor = std::make_shared<threads::WorkManager>(limits_.self_tuning_pool(), work_manager.id.name, version_,
                                                            limits_.settings_for(work_manager));
    adopt(*entry.executor);
  }
  entry.executor->ignore_stuck_threads(work_manager.options.ignore_stuck_threads);
  if (!entry.work_manager || entry.work_manager->options.shutdown_trigger != work_manager.options.shutdown_trigger) {
    arm(entry, work_manager.options.shutdown_trigger);
  }
  entry.work_manager = work_manager;
  entry.in_use = true;
  return entry;
}

void Executors::adopt(threads::Executor& executor) {
  executor.set_owner(owner());
  if (closed_) executor.close();
}

void Executors::arm(Entry& entry, const std::optional<descriptors::StuckTrigger>& trigger) {
  threads::Executor& executor = *entry.executor;
  entry.trigger.reset();
  executor.set_shut_down(false);
  if (!trigger) return;
  entry.trigger = std::make_unique<threads::StuckTrigger>(
      stuck_watch_, rule_of(*trigger, {.executor = &executor}),
      [&executor, log = log_, on_stuck = on_stuck_, resumes = trigger->resume_when_unstuck](bool tripped) {
        if (!tripped && !resumes) return;
        executor.set_shut_down(tripped);
        log.warn("{}: work manager '{}' {}", executor.application(), executor.name(),
                 tripped ? "is shut down by its stuck threads" : "takes work again");
        if (tripped) on_stuck();
      });
}

Executors::Entry& Executors::entry_for(const descriptors::ThreadPool& pool) {
  const std::shared_ptr<threads::NamedPool> named = limits_.find_pool(pool.name);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.pool && entry.pool->name == pool.name && (!named || entry.named_pool.lock() == named);
  });
  if (found != entries_.end() && found->in_use) return *found;
  // A version that no longer follows reloads may ask for a pool that has gone.
  if (found == entries_.end() && !named) return entry_for(resolution_->work_managers().back());

  Entry& entry = found != entries_.end() ? *found : entries_.emplace_back();
  if (!entry.executor) {
    entry.executor = named->open_executor(version_);
    entry.named_pool = named;
    adopt(*entry.executor);
  }
  entry.pool = pool;
  entry.in_use = true;
  // The next pool's hand-off is set first, so a chain that a reload turns round is never a loop.
  std::static_pointer_cast<threads::PoolExecutor>(entry.executor)
      ->set_hand_off(pool.handoff ? hand_off_entry(pool.handoff->value).executor : nullptr);
  return entry;
}

Executors::Entry& Executors::hand_off_entry(const std::string& name) {
  for (const auto& work_manager : resolution_->work_managers()) {
    if (work_manager.id.scope == descriptors::Scope::domain && work_manager.id.name == name)
      return entry_for(work_manager);
  }
  const descriptors::ThreadPool* pool = descriptors::find_named(resolution_->thread_pools(), name);
  return pool != nullptr ? entry_for(*pool) : entry_for(resolution_->work_managers().back());
}

void Executors::close() {
  {
    const Lock lock{mutex_};
    closed_ = true;
  }
  for (const ExecutorInfo& each : list()) each.executor->close();
}

std::shared_ptr<const descriptors::Resolution> Executors::resolution() const {
  const Lock lock{mutex_};
  return resolution_;
}

std::vector<ExecutorInfo> Executors::list() const {
  const Lock lock{mutex_};
  return {entries_.begin(), entries_.end()};
}

Executors::Policies Executors::policies() const {
  const Lock lock{mutex_};
  Policies all;
  all.reserve(bindings_.size());
  for (const auto& [policy, binding] : bindings_) all.push_back(policy);
  return all;
}

}  // namespace reeve::deployment
