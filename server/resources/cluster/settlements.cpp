#include "server/resources/cluster/settlements.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace reeve::resources {

std::int64_t Settlements::add_in_flight(InFlight message) {
  const Lock lock{in_flight_mutex_};
  in_flight_.emplace(++last_, std::move(message));
  return last_;
}

std::optional<Settlements::InFlight> Settlements::remove_in_flight(std::int64_t number) {
  const Lock lock{in_flight_mutex_};
  auto node = in_flight_.extract(number);
  return node ? std::optional{std::move(node.mapped())} : std::nullopt;
}

void Settlements::mark_all_in_progress() {
  const Lock lock{in_flight_mutex_};
  for (const auto& [number, message] : in_flight_) jetstream_.mark_in_progress(message.ack_subject);
}

std::set<std::string> Settlements::keys_in_flight() {
  std::set<std::string> keys;
  const Lock lock{in_flight_mutex_};
  for (const auto& [number, message] : in_flight_) keys.insert(message.unique_key);
  return keys;
}

void Settlements::apply(Decision& decision) const {
  if (decision.error_destination) {
    decision.error_destination->ensure_stream();
    jetstream_.store({decision.dead_letter});
    std::exchange(decision.error_destination, nullptr)->note_available(std::nullopt, 1, {});
  }
  const auto& [ack_subject, key, record] = decision.message;
  if (!decision.redelivery) {
    jetstream_.acknowledge(ack_subject);
    if (record.delivery > 1) records_.erase(key);
    return;
  }
  // After the acknowledgement wait, JetStream may already have given the message to another handler.
  if (Clock::now() - decision.decided_at >= cluster_.settings().acknowledgement_wait) return;
  const Redelivery& next = *decision.redelivery;
  records_.put(key, {.delivery = record.delivery,
                     .crashes = next.crashes,
                     .deferrals = record.deferrals,
                     .due = wall_after(wall_now(), next.delay),
                     .last_failure = next.reason.empty() ? record.last_failure : next.reason});
  jetstream_.reject(ack_subject, next.delay);
}

void Settlements::set_alone(std::int64_t number, bool alone) {
  InFlight message;
  {
    const Lock lock{in_flight_mutex_};
    const auto found = in_flight_.find(number);
    if (found == in_flight_.end()) return;
    message = found->second;
  }
  message.record.is_alone = alone;
  records_.put(message.unique_key, message.record);
}

void Settlements::record(Decision decision) {
  try {
    apply(decision);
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
    for (; next != decisions.end(); ++next) apply(*next);
  } catch (const MessagingError&) {
    // The one that failed goes last, so that it cannot hold up the others for ever.
    std::rotate(next, next + 1, decisions.end());
    const Lock lock{mutex_};
    std::move(next, decisions.end(), std::back_inserter(unrecorded_));
  }
}

}  // namespace reeve::resources
