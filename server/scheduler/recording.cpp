// Scheduler: what it writes to its TaskLog.
#include <algorithm>

#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {

std::uint32_t Scheduler::origin_of(const ClassQueue& queue, const Schedulable& task) const {
  if (log_ == nullptr) return 0;
  const WorkManagerState& manager = *queue.manager;
  return log_->index_of({manager.version->owner.application, manager.name, manager.settings.id,
                         std::string{task.component_name}, queue.request_class->name});
}

void Scheduler::note_change() const {
  if (log_ != nullptr) log_->note_change(now_);
}

TaskRecord& Scheduler::add_record(const ClassQueue& queue, const Schedulable& task) const {
  TaskRecord& record = log_->add();
  record.origin = queue.origin;
  record.is_request = task.is_request;
  record.key(KeySource::Kind::client_address) = task.client_hash;
  if (queue.manager->keys) record.key(KeySource::Kind::header) = hash_of_key(task.share_key);
  if (const Caller* caller = task.context().caller.get()) {
    record.key(KeySource::Kind::user) = hash_of_key(caller->user);
    record.key(KeySource::Kind::tenant) = hash_of_key(caller->tenant);
  }
  return record;
}

TaskRecord& Scheduler::add_record_of_admitted(const ClassQueue& queue, const Schedulable& task) const {
  TaskRecord& record = add_record(queue, task);
  record.arrival = task.entry.since;
  record.serial = task.entry.serial;
  record.scheduled_by = task.entry.scheduled_by;
  record.wait = shortened(task.queue_wait);
  record.held_by = task.held_by.limit;
  return record;
}

void Scheduler::record_rejection(WorkManagerState& manager, const Schedulable& task, Refusal refusal) {
  if (log_ == nullptr) return;
  TaskRecord& record = add_record(queue_for(manager, task), task);
  record.arrival = now_;
  record.refusal = refusal;
}

void Scheduler::record_drop(const Schedulable& task, Refusal refusal) const {
  if (log_ != nullptr) add_record_of_admitted(*task.entry.queue, task).refusal = refusal;
}

void Scheduler::record_end(const Run& run, Duration wall, const std::optional<Usage>& usage) const {
  if (log_ == nullptr) return;
  TaskRecord& record = add_record_of_admitted(*run.queue, *run.task);
  record.run = shortened(wall);
  record.work_wait = shortened(run.work_wait);
  record.is_deferred = run.task->held_place != nullptr;
  if (const LeaseUse& leases = run.leases; leases.source != nullptr) {
    record.data_source = log_->number_of(*leases.source, now_);
    record.before_lease = shortened(leases.first_asked - (now_ - wall));
    record.lease_wait = shortened(leases.waited);
    record.lease_held = shortened(leases.held);
    record.can_share_lease = leases.can_share;
  }

  const Duration own_time = std::max(wall - run.work_wait - run.leases.waited, Duration::zero());
  const Usage used =
      usage && run.nested == Duration::zero() ? *usage : run.queue->component->cost.likely_usage(own_time);
  record.cpu = shortened(std::min(used.cpu, own_time));
  record.blocked = shortened(own_time - used.cpu - used.cpu_wait);
}

}  // namespace reeve::scheduler
