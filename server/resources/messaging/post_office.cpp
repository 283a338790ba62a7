#include "server/resources/messaging/post_office.hpp"

#include <algorithm>

#include "server/resources/messaging/delivery_rules.hpp"

namespace reeve::resources {

void PostOffice::post(const std::string& destination, std::span<const OutgoingMessage> messages,
                      std::span<const std::string> ids) {
  const auto route = catalog_.route(destination);
  if (!route.settings) throw no_such_destination(destination);
  const std::uint64_t bytes = checked_size(*route.settings, messages);
  for (const auto& lane : route.lanes) {
    check_quota(*route.settings, lane->subscription, lane->draft.backlog, messages.size(), bytes);
  }
  for (std::size_t i = 0; i < messages.size(); ++i)
    append(route.lanes, ids[i], messages[i].body, messages[i].properties);
}

std::optional<Delivery> PostOffice::take(const std::shared_ptr<Lane>& lane, WallTime now) {
  const auto route = catalog_.route(lane->destination);
  if (route.paused || std::ranges::count(route.lanes, lane) == 0) return std::nullopt;
  Tally& tally = draft_of(lane);
  if (tally.next_due && *tally.next_due <= now) {
    const auto promoted = tables_.promote(lane->id, now);
    tally.backlog.delayed -= promoted;
    tally.backlog.depth += promoted;
    tally.next_due = tables_.next_due(lane->id);
  }

  auto delivery = tables_.take(lane->id);
  if (!delivery) return std::nullopt;
  --tally.backlog.depth;
  ++tally.backlog.in_flight;
  const std::uint32_t redeliveries = delivery->message.delivery_count - 1;
  if (is_past_limit(*route.settings, redeliveries)) {
    give_up(lane, *route.settings, *delivery, "the server stopped during its last delivery, or the limit was lowered");
    return std::nullopt;
  }
  if (redeliveries != 0) ++tally.redelivered;
  return delivery;
}

void PostOffice::acknowledge(const std::shared_ptr<Lane>& lane, const Delivery& delivery) {
  if (remove(lane, delivery)) ++draft_of(lane).acknowledged;
}

void PostOffice::reject(const std::shared_ptr<Lane>& lane, const Delivery& delivery, std::string_view reason,
                        Duration delay, WallTime now) {
  const auto settings = catalog_.route(lane->destination).settings;
  if (settings && is_past_limit(*settings, delivery.message.delivery_count)) {
    give_up(lane, *settings, delivery, reason);
    return;
  }
  if (settings) delay = settings->redelivery_delay.value_or(delay);
  const auto due = delay > Duration::zero() ? std::optional{wall_after(now, delay)} : std::nullopt;
  if (!tables_.put_back(lane->id, delivery.receipt, due)) return;
  Tally& tally = draft_of(lane);
  --tally.backlog.in_flight;
  ++(due ? tally.backlog.delayed : tally.backlog.depth);
  if (due) tally.next_due = std::min(*due, tally.next_due.value_or(*due));
}

// The error destination's quota does not apply: the message would have nowhere to go.
void PostOffice::give_up(const std::shared_ptr<Lane>& lane, const DestinationSettings& settings,
                         const Delivery& delivery, std::string_view reason) {
  if (!remove(lane, delivery)) return;
  ++draft_of(lane).dead;
  const Message& message = delivery.message;
  const Lanes targets = catalog_.route(settings.error_destination).lanes;
  append(targets, message.id, message.body, dead_properties(settings, message, reason));
  warnings_.push_back(death_notice(settings, message, !targets.empty(), reason));
}

void PostOffice::append(const Lanes& lanes, const std::string& id, const std::string& body,
                        const MessageProperties& properties) {
  for (const auto& lane : lanes) {
    tables_.append(lane->id, id, body, properties);
    Backlog& backlog = draft_of(lane).backlog;
    ++backlog.depth;
    backlog.bytes += size_of(body, properties);
  }
}

bool PostOffice::remove(const std::shared_ptr<Lane>& lane, const Delivery& delivery) {
  if (!tables_.erase(lane->id, delivery.receipt)) return false;
  Backlog& backlog = draft_of(lane).backlog;
  --backlog.in_flight;
  backlog.bytes -= size_of(delivery.message.body, delivery.message.properties);
  return true;
}

void PostOffice::tidy() {
  const auto lane = catalog_.next_retired();
  if (lane && tables_.purge_lane(*lane)) purged_ = lane;
}

Tally& PostOffice::draft_of(const std::shared_ptr<Lane>& lane) {
  if (std::ranges::count(touched_, lane) == 0) touched_.push_back(lane);
  return lane->draft;
}

void PostOffice::end_transaction(bool committed) {
  catalog_.end_transaction(touched_, committed);
  if (committed && purged_) catalog_.forget_retired(*purged_);
  if (committed) {
    for (const auto& warning : warnings_) log_.write(LogLevel::warn, warning);
  }
  touched_.clear();
  purged_.reset();
  warnings_.clear();
}

}  // namespace reeve::resources
