// A data source in a rehearsal. The real LeaseQueue decides who gets a connection. Internal to this folder.
#pragma once

#include <functional>
#include <memory>

#include "server/rehearsal/recording.hpp"
#include "server/resources/data/lease_queue.hpp"
#include "server/scheduler/simulated_pool.hpp"

namespace reeve::rehearsal {

class ReplayedSource {
 public:
  using OnAnswer = std::function<void(bool is_granted)>;

  struct Lease : resources::LeaseQueue::Request {
    OnAnswer on_answer;  ///< set while it waits
  };

  ReplayedSource(scheduler::SimulatedPool& pool, const Setup::DataSource& source);

  const std::shared_ptr<scheduler::LeaseSource>& for_scheduler() const { return for_scheduler_; }

  /// `on_answer` is called once, at a later event.
  void ask(const std::shared_ptr<Lease>& lease, bool has_used_up_wait, OnAnswer on_answer);
  void give_back(const Lease& lease);

 private:
  void serve_waiters();
  void answer(Lease& lease, bool is_granted);

  scheduler::SimulatedPool& pool_;
  const resources::DataSourceSettings settings_;
  const std::shared_ptr<scheduler::LeaseSource> for_scheduler_;
  resources::LeaseQueue queue_;
};

}  // namespace reeve::rehearsal
