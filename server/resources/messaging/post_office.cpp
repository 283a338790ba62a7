#include "server/resources/messaging/post_office.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

void check_quota(const DestinationSettings& settings, const Lane& lane, std::uint64_t messages, std::uint64_t bytes) {
  const auto check = [&](std::optional<std::uint64_t> quota, std::uint64_t held, std::uint64_t more, const char* unit) {
    if (!quota || held + more <= *quota) return;
    const std::string what = lane.subscription.empty()
                                 ? "queue " + settings.name
                                 : fmt::format("subscription {} of topic {}", lane.subscription, settings.name);
    throw MessagingError{MessagingError::Cause::quota,
                         fmt::format("{} is full: it holds {} {}, and {} more would pass its quota of {}", what, held,
                                     unit, more, *quota)};
  };
  const Backlog& backlog = lane.draft.backlog;
  check(settings.max_messages, backlog.depth + backlog.in_flight + backlog.delayed, messages, "messages");
  check(settings.max_bytes, backlog.bytes, bytes, "bytes");
}

bool is_past_limit(const DestinationSettings& settings, std::uint32_t redeliveries) {
  return settings.redelivery_limit && redeliveries > *settings.redelivery_limit;
}

}  // namespace

void PostOffice::post(const std::string& destination, std::span<const OutgoingMessage> messages,
                      std::span<const std::string> ids) {
  const auto route = catalog_.route(destination);
  if (!route.settings) {
    throw MessagingError{MessagingError::Cause::unknown_destination, "there is no queue or topic " + destination};
  }
  std::uint64_t bytes = 0;
  for (const auto& message : messages) {
    const std::uint64_t size = size_of(message.body, message.properties);
    if (size > route.settings->max_message_size) {
      throw MessagingError{MessagingError::Cause::too_large,
                           fmt::format("a message of {} bytes is larger than the maximum of {} for {}", size,
                                       route.settings->max_message_size, destination)};
    }
    bytes += size;
  }
  for (const auto& lane : route.lanes) check_quota(*route.settings, *lane, messages.size(), bytes);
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
  MessageProperties properties = message.properties;
  properties["reeve.failed-in"] = settings.name;
  properties["reeve.failure"] = reason.substr(0, 1000);
  const Lanes targets = catalog_.route(settings.error_destination).lanes;
  append(targets, message.id, message.body, properties);
  warnings_.push_back(fmt::format("message {} of {} passed its redelivery limit and was {}: {}", message.id,
                                  settings.name, targets.empty() ? "dropped" : "moved to " + settings.error_destination,
                                  reason));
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
