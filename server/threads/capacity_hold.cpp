#include "server/threads/capacity_hold.hpp"

#include "server/scheduler/held_place.hpp"
#include "server/threads/executor.hpp"

namespace reeve::threads {

CapacityHold::CapacityHold(Executor& executor, std::unique_ptr<scheduler::HeldPlace> place)
    : place_(place.release(), Release{&executor}) {}

void CapacityHold::Release::operator()(scheduler::HeldPlace* place) const {
  const std::unique_ptr<scheduler::HeldPlace> owned{place};
  executor->release(*owned);
}

}  // namespace reeve::threads
