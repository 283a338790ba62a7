#include "server/resources/cluster/stream_walk.hpp"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "server/resources/messaging/delivery_rules.hpp"

namespace reeve::resources {
namespace {

/// All destinations share one connection, so a batch has about 1 MiB. Even if each of its messages is as large as the
/// broker allows, the replies stay below the 64 MiB that a broker holds for a client by default.
std::uint64_t messages_in_a_batch(const StreamInfo& stream, std::uint64_t max_payload) {
  constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;
  const std::uint64_t mean_size = (stream.bytes / std::max<std::uint64_t>(stream.messages, 1)) + 1;
  return std::max<std::uint64_t>(std::min(mebibyte / mean_size, 32 * mebibyte / std::max(max_payload, mebibyte)), 1);
}

}  // namespace

StreamWalk::StreamWalk(Store store, Destination queue)
    : store_(std::move(store)),
      jetstream_(store_.cluster),
      queue_(std::move(queue)),
      stream_(jetstream_.stream_info(queue_->address()).value_or(StreamInfo{})),
      next_sequence_(stream_.first_sequence) {}

std::vector<FetchedMessage> StreamWalk::next_batch() {
  if (stream_.messages == 0 || next_sequence_ > stream_.last_sequence) return {};
  const std::uint64_t count = std::min(messages_in_a_batch(stream_, store_.cluster.link().status().max_payload),
                                       stream_.last_sequence - next_sequence_ + 1);
  std::vector<FetchedMessage> batch = jetstream_.fetch(queue_->address(), next_sequence_, count);
  if (batch.empty() || batch.front().sequence > stream_.last_sequence) return {};
  next_sequence_ = std::max(next_sequence_ + count, batch.back().sequence + 1);

  const auto consumer = jetstream_.consumer_info(queue_->address(), JetStream::consumer_name(""));
  last_delivered_ = consumer ? consumer->last_delivered : 0;
  in_flight_ = batch.front().sequence <= last_delivered_ ? store_.keys_in_flight() : std::set<std::string>{};
  return batch;
}

void StreamWalk::browse(Selection& selection, Listing& listing) {
  while (!listing.has_more && !selection.has_found_every_id()) {
    std::vector<FetchedMessage> batch = next_batch();
    if (batch.empty()) break;
    for (FetchedMessage& each : batch) {
      if (selection.take(each.message.id) && !listing.add(describe(std::move(each)))) break;
    }
  }
  std::ranges::stable_sort(listing.messages, {},
                           [](const BrowsedMessage& each) { return std::tuple{each.state, each.due}; });
}

BrowsedMessage StreamWalk::describe(FetchedMessage fetched) const {
  BrowsedMessage browsed{.message = std::move(fetched.message),
                         .earlier_deliveries = fetched.marks.earlier_deliveries,
                         .expires = fetched.marks.timing.expires};
  WallTime due = fetched.marks.timing.due.value_or(WallTime{});
  if (fetched.sequence <= last_delivered_) {
    const protocol::DeliveryRecord record = store_.records.find(fetched.unique_key);
    if (in_flight_.contains(fetched.unique_key)) browsed.state = MessageState::in_flight;
    const bool has_unrecorded_delivery =
        record.delivery == 0 || (browsed.state == MessageState::in_flight && !record.is_in_flight);
    browsed.message.delivery_count = record.delivery - record.deferrals + (has_unrecorded_delivery ? 1 : 0);
    browsed.last_failure = record.last_failure;
    due = std::max(due, record.due);
  }
  if (browsed.state == MessageState::ready && due > wall_now()) {
    browsed.state = MessageState::delayed;
    browsed.due = due;
  }
  return browsed;
}

void StreamWalk::remove(Selection& selection, const Disposal& disposal, Removal& removal) {
  const auto is_of_this_queue = [this](const std::string& key) {
    return key.starts_with(queue_->address().stream + ".");
  };
  if (selection.is_all() && !disposal.is_move && std::ranges::none_of(store_.keys_in_flight(), is_of_this_queue))
    return purge_everything(removal);

  while (!selection.has_found_every_id()) {
    const std::vector<FetchedMessage> batch = next_batch();
    if (batch.empty()) return;
    RemovalBatch leaving;
    try {
      for (const FetchedMessage& each : batch) {
        if (!selection.take(each.message.id)) continue;
        if (in_flight_.contains(each.unique_key)) {
          ++removal.in_flight;
          continue;
        }
        if (disposal.is_move) add_move(each, disposal, leaving);
        leaving.sequences.push_back(each.sequence);
        if (each.sequence <= last_delivered_) leaving.recorded_keys.push_back(each.unique_key);
      }
    } catch (const MessagingError&) {
      removal.removed += store_then_erase(std::move(leaving));
      throw;
    }
    removal.removed += store_then_erase(std::move(leaving));
  }
}

// The broker serves nothing else on this connection during a purge, so each takes only a part of the stream.
void StreamWalk::purge_everything(Removal& removal) const {
  constexpr std::uint64_t sequences_in_a_purge = 4096;
  for (StreamInfo now = stream_; now.messages != 0 && now.first_sequence <= stream_.last_sequence;) {
    const std::uint64_t last = std::min(now.first_sequence + sequences_in_a_purge, stream_.last_sequence);
    removal.removed += jetstream_.erase_up_to(queue_->address(), last);
    now = jetstream_.stream_info(queue_->address()).value_or(StreamInfo{});
    now.first_sequence = std::max(now.first_sequence, last + 1);
  }
}

void StreamWalk::add_move(const FetchedMessage& fetched, const Disposal& disposal, RemovalBatch& leaving) const {
  const MoveTarget target = move_target(fetched.message, queue_->status().name, disposal);
  const Destination destination = store_.find(target.destination);
  const auto settings = destination ? destination->settings() : nullptr;
  if (!settings) throw not_in_same_store(target);
  const StreamAddress& address = destination->address();
  if (!leaving.targets.contains(destination)) {
    destination->ensure_stream();
    leaving.targets.emplace(destination, jetstream_.stream_info(address).value_or(StreamInfo{}));
  }
  StreamInfo& held = leaving.targets.at(destination);

  const WallTime now = wall_now();
  MessageMarks marks{timing_in(*settings, fetched.marks.timing.due.value_or(now) - now, now)};
  if (!target.subscription.empty()) marks.only_for = JetStream::consumer_name(target.subscription);
  if ((address.kind == DestinationKind::topic && held.consumers == 0) ||
      (!marks.only_for.empty() && !jetstream_.consumer_info(address, marks.only_for)))
    throw no_subscription(target);

  const OutgoingMessage moved{fetched.message.body, target.properties};
  const std::uint64_t size = checked_size(*settings, {&moved, 1});
  check_quota(*settings, "", {.depth = held.messages, .bytes = held.bytes}, 1, size);
  NatsMessage encoded = store_.encoder.moved(address, fetched.unique_key, fetched.message, target.properties, marks);
  leaving.arrivals[destination].push_back(std::move(encoded));
  ++held.messages;
  held.bytes += size;
}

std::uint64_t StreamWalk::store_then_erase(RemovalBatch leaving) const {
  for (auto& [destination, messages] : leaving.arrivals) {
    const std::uint64_t count = messages.size();
    destination->ensure_stream();
    jetstream_.store(std::move(messages));
    store_.announce(*destination, count);
  }
  const std::uint64_t erased = jetstream_.erase(queue_->address(), leaving.sequences);
  for (const std::string& key : leaving.recorded_keys) store_.records.erase(key);
  return erased;
}

std::uint64_t StreamWalk::expire(const DestinationSettings& settings, std::uint64_t from) {
  if (from <= stream_.last_sequence + 1)
    next_sequence_ = std::max(next_sequence_, from);  // else the stream is a new one
  if (const auto consumer = jetstream_.consumer_info(queue_->address(), JetStream::consumer_name("")))
    next_sequence_ = std::max(next_sequence_, consumer->last_delivered + 1);
  const Destination errors =
      settings.expiration_policy == ExpirationPolicy::redirect ? store_.find(settings.error_destination) : nullptr;

  for (std::vector<FetchedMessage> batch = next_batch(); !batch.empty(); batch = next_batch()) {
    const WallTime now = wall_now();
    const auto has_time_left = [now](const FetchedMessage& each) { return each.marks.timing.expires > now; };
    const auto alive = std::ranges::find_if(batch, has_time_left);
    RemovalBatch leaving;
    for (const FetchedMessage& each : std::ranges::subrange{batch.begin(), alive}) {
      if (!each.marks.timing.expires || each.sequence <= last_delivered_) continue;
      leaving.sequences.push_back(each.sequence);
      if (errors) {
        leaving.arrivals[errors].push_back(
            store_.encoder.dead_letter(*errors, each.unique_key, each.message,
                                       dead_letter_properties(settings, "", each.message, expired_reason)));
      } else if (settings.expiration_policy != ExpirationPolicy::discard) {
        store_.log.write(LogLevel::warn, expiry_warning(settings, each.message));
      }
    }
    queue_->count(&DestinationStatus::expired, store_then_erase(std::move(leaving)));
    if (alive != batch.end()) return alive->sequence;
  }
  return next_sequence_;
}

}  // namespace reeve::resources
