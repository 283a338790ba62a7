#include "server/rehearsal/replayed_source.hpp"

#include <utility>

namespace reeve::rehearsal {

ReplayedSource::ReplayedSource(scheduler::SimulatedPool& pool, const Setup::DataSource& source)
    : pool_(pool),
      settings_{.max_capacity = source.max_capacity,
                .reserve_timeout = source.reserve_timeout,
                .max_waiters = source.max_waiters},
      for_scheduler_(std::make_shared<scheduler::LeaseSource>(source.name)),
      queue_(source.name) {
  queue_.set_capacity(source.max_capacity);
  describe_to_scheduler(settings_, *for_scheduler_);
  for_scheduler_->has_round_trips = source.has_round_trips;
}

void ReplayedSource::ask(const std::shared_ptr<Lease>& lease, bool has_used_up_wait, OnAnswer on_answer) {
  lease->since = pool_.now();
  lease->on_answer = std::move(on_answer);
  queue_.add(*lease);
  serve_waiters();
  const TimePoint deadline = after(pool_.now(), has_used_up_wait ? Duration{} : settings_.reserve_timeout);
  if (!lease->on_answer || deadline == never) return;
  pool_.at(deadline, [this, weak = std::weak_ptr{lease}] {
    const std::shared_ptr<Lease> waiting = weak.lock();
    if (!waiting || !waiting->on_answer) return;
    queue_.refuse(*waiting);
    answer(*waiting, false);
  });
}

void ReplayedSource::give_back(const Lease& lease) {
  queue_.give_back(lease);
  serve_waiters();
}

void ReplayedSource::serve_waiters() {
  while (auto* next = queue_.grant_next()) answer(static_cast<Lease&>(*next), true);
  while (queue_.waiting() > settings_.max_waiters) {
    auto& refused = static_cast<Lease&>(*queue_.first_to_refuse());
    queue_.refuse(refused);
    answer(refused, false);
  }
}

void ReplayedSource::answer(Lease& lease, bool is_granted) {
  pool_.at(pool_.now(), std::bind_front(std::exchange(lease.on_answer, nullptr), is_granted));
}

}  // namespace reeve::rehearsal
