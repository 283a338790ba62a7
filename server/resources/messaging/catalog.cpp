#include "server/resources/messaging/catalog.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace reeve::resources {
namespace {

// A queue that became a topic, or the other way round, keeps its old lanes out of use.
bool is_in_use(const Lane& lane, const DestinationSettings* settings) {
  return settings != nullptr && lane.subscription.empty() == (settings->kind == DestinationKind::queue);
}

void add_to_status(DestinationStatus& status, const Tally& tally) {
  status.backlog += tally.backlog;
  status.acknowledged += tally.acknowledged;
  status.redelivered += tally.redelivered;
  status.dead += tally.dead;
}

}  // namespace

void Catalog::configure(const std::vector<DestinationSettings>& destinations) {
  const Lock lock{mutex_};
  for (auto& [name, destination] : destinations_) destination.settings.reset();
  for (const auto& settings : destinations) {
    auto& destination = destinations_[settings.name];
    destination.settings = std::make_shared<const DestinationSettings>(settings);
    for (const auto& lane : destination.lanes) note_news(*lane);
  }
}

Catalog::Route Catalog::route(const std::string& destination) const {
  const Lock lock{mutex_};
  const auto found = destinations_.find(destination);
  if (found == destinations_.end()) return {};
  Route route{found->second.settings, found->second.paused, {}};
  for (const auto& lane : found->second.lanes) {
    if (is_in_use(*lane, route.settings.get())) route.lanes.push_back(lane);
  }
  return route;
}

void Catalog::set_paused(const std::string& destination, bool paused) {
  const Lock lock{mutex_};
  destinations_[destination].paused = paused;
  for (const auto& lane : destinations_[destination].lanes) note_news(*lane);
}

void Catalog::count_sent(const std::string& destination, std::uint64_t messages) {
  const Lock lock{mutex_};
  destinations_[destination].sent += messages;
}

void Catalog::add(const std::shared_ptr<Lane>& lane) {
  const Lock lock{mutex_};
  destinations_[lane->destination].lanes.push_back(lane);
}

std::shared_ptr<Lane> Catalog::find(const std::string& destination, const std::string& subscription) const {
  const Lock lock{mutex_};
  const auto found = destinations_.find(destination);
  if (found == destinations_.end()) return nullptr;
  const auto lane = std::ranges::find(found->second.lanes, subscription, &Lane::subscription);
  return lane != found->second.lanes.end() ? *lane : nullptr;
}

void Catalog::set_durable(Lane& lane, bool durable) {
  const Lock lock{mutex_};
  lane.durable = durable;
  retire_if_unwanted(lane);
}

bool Catalog::add_reader(Lane& lane, const Listener& reader) {
  const Lock lock{mutex_};
  if (std::ranges::count(destinations_[lane.destination].lanes, lane.id, &Lane::id) == 0) return false;
  lane.readers.push_back(reader);
  return true;
}

void Catalog::remove_reader(Lane& lane, const Listener& reader) {
  const Lock lock{mutex_};
  std::erase(lane.readers, reader);
  retire_if_unwanted(lane);
}

void Catalog::retire_if_unwanted(Lane& lane) {
  if (lane.durable || !lane.readers.empty()) return;
  auto& destination = destinations_[lane.destination];
  if (std::erase_if(destination.lanes, [&](const auto& each) { return each.get() == &lane; }) == 0) return;
  destination.of_retired.acknowledged += lane.committed.acknowledged;
  destination.of_retired.redelivered += lane.committed.redelivered;
  destination.of_retired.dead += lane.committed.dead;
  retired_.push_back(lane.id);
}

void Catalog::retire(std::int64_t lane) {
  const Lock lock{mutex_};
  retired_.push_back(lane);
}

std::optional<std::int64_t> Catalog::next_retired() const {
  const Lock lock{mutex_};
  if (retired_.empty()) return std::nullopt;
  return retired_.front();
}

void Catalog::forget_retired(std::int64_t lane) {
  const Lock lock{mutex_};
  std::erase(retired_, lane);
}

void Catalog::end_transaction(const Lanes& touched, bool committed) {
  const Lock lock{mutex_};
  for (const auto& lane : touched) {
    if (!committed) lane->draft = lane->committed;
    if (lane->draft.backlog.depth > lane->committed.backlog.depth || lane->draft.next_due != lane->committed.next_due) {
      note_news(*lane);
    }
    lane->committed = lane->draft;
  }
}

void Catalog::note_news(const Lane& lane) {
  for (const auto& reader : lane.readers) {
    if (std::ranges::count(to_tell_, reader) == 0) to_tell_.push_back(reader);
  }
}

void Catalog::announce() {
  std::vector<Listener> readers;
  {
    const Lock lock{mutex_};
    readers.swap(to_tell_);
  }
  for (const auto& reader : readers) (*reader)();
}

void Catalog::keep_unrecorded(Lane& lane, std::vector<Settlement> settlements) {
  const Lock lock{mutex_};
  std::ranges::move(settlements, std::back_inserter(lane.unrecorded));
}

std::vector<Settlement> Catalog::take_unrecorded(Lane& lane) {
  const Lock lock{mutex_};
  return std::exchange(lane.unrecorded, {});
}

Availability Catalog::available(const Lane& lane, WallTime now) const {
  const Lock lock{mutex_};
  const Destination& destination = destinations_.at(lane.destination);
  if (destination.paused || !is_in_use(lane, destination.settings.get())) return {};
  const auto& due = lane.committed.next_due;
  Availability available{lane.committed.backlog.depth, std::nullopt};
  if (due && *due > now) available.next_due = *due - now;
  // One more take() makes ready what is due, and records what could not be recorded before.
  if ((due && *due <= now) || !lane.unrecorded.empty()) ++available.ready;
  return available;
}

std::vector<DestinationStatus> Catalog::status() const {
  std::vector<DestinationStatus> all;
  const Lock lock{mutex_};
  for (const auto& [name, destination] : destinations_) {
    DestinationStatus status{.name = name, .configured = destination.settings != nullptr};
    status.paused = destination.paused;
    status.sent = destination.sent;
    add_to_status(status, destination.of_retired);
    for (const auto& lane : destination.lanes) {
      add_to_status(status, lane->committed);
      if (lane->subscription.empty()) continue;
      status.kind = DestinationKind::topic;
      status.subscriptions.push_back({lane->subscription, lane->durable, lane->committed.backlog});
    }
    if (destination.settings) {
      status.kind = destination.settings->kind;
      status.jndi_names = destination.settings->jndi_names;
    }
    if (status.configured || status.backlog.messages() != 0) all.push_back(std::move(status));
  }
  return all;
}

}  // namespace reeve::resources
