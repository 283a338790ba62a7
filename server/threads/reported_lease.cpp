#include "server/threads/reported_lease.hpp"

#include <utility>

#include "server/scheduler/model.hpp"
#include "server/threads/worker.hpp"

namespace reeve::threads {

void ReportedLease::begin(const std::shared_ptr<const scheduler::LeaseSource>& source, TimePoint asked,
                          bool can_share) {
  scheduler::Run* run = Worker::current_run();
  if (run == nullptr) return;
  scheduler::LeaseUse& use = run->leases;
  if (use.source == nullptr) {
    use.source = source;
    use.first_asked = asked;
    has_used_up_wait_ = run->has_used_up_lease_wait;
  }
  if (use.source != source) return;
  use.can_share = use.can_share || can_share;
  use.count_open(1);
  task_serial_ = run->serial;
}

void ReportedLease::end(Duration waited, Duration held) {
  scheduler::Run* run = Worker::current_run();
  if (run == nullptr || run->serial != std::exchange(task_serial_, 0)) return;
  run->leases.waited += waited;
  run->leases.held += held;
  run->leases.count_open(-1);
}

}  // namespace reeve::threads
