#include "server/resources/cluster/settlements.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace reeve::resources {

std::int64_t Settlements::hold(Held held) {
  const Lock lock{holding_mutex_};
  held_.emplace(++last_, std::move(held));
  return last_;
}

std::optional<Settlements::Held> Settlements::let_go(std::int64_t number) {
  const Lock lock{holding_mutex_};
  auto node = held_.extract(number);
  return node ? std::optional{std::move(node.mapped())} : std::nullopt;
}

void Settlements::keep_all() {
  const Lock lock{holding_mutex_};
  for (const auto& [number, held] : held_) jetstream_.keep(held.receipt);
}

void Settlements::carry_out(Decision& decision) const {
  if (decision.error_destination) {
    decision.error_destination->ensure_stream();
    jetstream_.store({decision.dead_letter});
    std::exchange(decision.error_destination, nullptr)->expect(std::nullopt, 1, {});
  }
  if (!decision.redeliver_after) return jetstream_.acknowledge(decision.receipt);
  // Past the acknowledgement wait, the message may be in another handler's hands.
  if (Clock::now() - decision.made < cluster_.settings().acknowledgement_wait) {
    jetstream_.give_back(decision.receipt, *decision.redeliver_after);
  }
}

void Settlements::record(Decision decision) {
  try {
    carry_out(decision);
  } catch (const MessagingError&) {
    const Lock lock{mutex_};
    unrecorded_.push_back(std::move(decision));
    throw;
  }
}

void Settlements::retry() {
  std::vector<Decision> decisions;
  {
    const Lock lock{mutex_};
    decisions.swap(unrecorded_);
  }
  auto next = decisions.begin();
  try {
    for (; next != decisions.end(); ++next) carry_out(*next);
  } catch (const MessagingError&) {
    // The one that failed goes last, so that it cannot hold up the others for ever.
    std::rotate(next, next + 1, decisions.end());
    const Lock lock{mutex_};
    std::move(next, decisions.end(), std::back_inserter(unrecorded_));
  }
}

}  // namespace reeve::resources
