#include "server/resources/messaging/delivery_transaction.hpp"

#include <algorithm>
#include <utility>

#include "server/resources/messaging/delivery_rules.hpp"
#include "server/tracing/carried_context.hpp"

namespace reeve::resources {
namespace {

void count_waiting(SubscriptionCounts& counts, std::optional<WallTime> due) {
  ++(due ? counts.backlog.delayed : counts.backlog.depth);
  if (due) counts.next_due = std::min(*due, counts.next_due.value_or(*due));
}

}  // namespace

void DeliveryTransaction::send(const std::string& destination, std::span<const OutgoingMessage> messages,
                               std::span<const std::string> ids, WallTime now) {
  const auto view = catalog_.view(destination);
  if (!view.settings) throw no_such_destination(destination);
  const std::uint64_t bytes = checked_size(*view.settings, messages);
  for (const auto& subscription : view.subscriptions) {
    check_quota(*view.settings, subscription->name, subscription->uncommitted.backlog, messages.size(), bytes);
  }
  const std::uint64_t copies = view.subscriptions.size();
  check_room_on_disk(destination, {.depth = copies * messages.size(), .bytes = copies * bytes});
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const auto& [body, properties, context, delay] = messages[i];
    append(view.subscriptions, {ids[i], body, properties, context, timing_in(*view.settings, delay, now)});
  }
}

std::optional<Delivery> DeliveryTransaction::take(const std::shared_ptr<SubscriptionState>& subscription,
                                                  const std::string& application, WallTime now) {
  const auto view = catalog_.view(subscription->destination);
  if (view.paused || std::ranges::count(view.subscriptions, subscription) == 0) return std::nullopt;
  make_due_ready(subscription, now);
  auto delivery = tables_.take(subscription->id, application);
  if (!delivery) return std::nullopt;
  SubscriptionCounts& counts = counts_to_change(subscription);
  --counts.backlog.depth;
  ++counts.backlog.in_flight;
  const auto reason = reason_not_to_deliver(*view.settings, *delivery);
  if (reason || (delivery->expires && *delivery->expires <= now)) {
    --delivery->message.delivery_count;  // this delivery does not take place
    if (reason) {
      dead_letter(subscription, *view.settings, *delivery, *reason, now);
    } else if (remove(subscription, *delivery)) {
      expire(subscription, *view.settings, delivery->message, now);
    }
    return std::nullopt;
  }
  if (delivery->message.delivery_count > 1) ++counts.redelivered;
  return delivery;
}

void DeliveryTransaction::acknowledge(const std::shared_ptr<SubscriptionState>& subscription,
                                      const Delivery& delivery) {
  if (remove(subscription, delivery)) ++counts_to_change(subscription).acknowledged;
}

Duration DeliveryTransaction::reject(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery,
                                     const DeliveryFailure& failure, WallTime now) {
  const auto settings = catalog_.view(subscription->destination).settings;
  const auto next = redelivery_after(settings.get(), delivery, failure);
  if (!next) {
    dead_letter(subscription, *settings, delivery, failure.reason, now);
    return {};
  }
  const auto due = next->delay > Duration::zero() ? std::optional{wall_after(now, next->delay)} : std::nullopt;
  if (!tables_.put_back(subscription->id, delivery.receipt, due, next->crashes, next->reason)) return {};
  SubscriptionCounts& counts = counts_to_change(subscription);
  --counts.backlog.in_flight;
  count_waiting(counts, due);
  return next->consumer_backoff;
}

bool DeliveryTransaction::make_due_ready(const std::shared_ptr<SubscriptionState>& subscription, WallTime now) {
  SubscriptionCounts& counts = counts_to_change(subscription);
  if (!counts.next_due || *counts.next_due > now) return false;
  const auto became_ready = tables_.make_due_ready(subscription->id, now);
  counts.backlog.delayed -= became_ready;
  counts.backlog.depth += became_ready;
  counts.next_due = tables_.next_due(subscription->id);
  return became_ready != 0;
}

bool DeliveryTransaction::expire_batch(const std::shared_ptr<SubscriptionState>& subscription, WallTime now) {
  const auto view = catalog_.view(subscription->destination);
  if (std::ranges::count(view.subscriptions, subscription) == 0) return false;
  const std::vector<MessageTables::Entry> batch = tables_.expired_batch(subscription->id, now);
  for (const MessageTables::Entry& entry : batch) {
    const Message message = tables_.read(subscription->id, entry.place).message;
    remove(subscription, entry.place, entry.size);
    expire(subscription, *view.settings, message, now);
  }
  return !batch.empty();
}

void DeliveryTransaction::dispose_of(const std::shared_ptr<SubscriptionState>& queue, const MessageTables::Entry& entry,
                                     const Disposal& disposal, WallTime now) {
  if (disposal.is_move) {
    BrowsedMessage stored = tables_.read(queue->id, entry.place);
    MoveTarget target = move_target(stored.message, queue->destination, disposal);
    auto view = catalog_.view(target.destination);
    if (!view.settings) throw not_in_same_store(target);
    if (!target.subscription.empty())
      std::erase_if(view.subscriptions, [&target](const auto& each) { return each->name != target.subscription; });
    if (view.subscriptions.empty()) throw no_subscription(target);

    const OutgoingMessage moved{std::move(stored.message.body), std::move(target.properties)};
    const std::uint64_t size = checked_size(*view.settings, {&moved, 1});
    for (const auto& each : view.subscriptions)
      check_quota(*view.settings, each->name, each->uncommitted.backlog, 1, size);
    // One copy takes the place of the original, so a move to a queue also works on a full disk.
    if (const std::uint64_t more = view.subscriptions.size() - 1; more != 0)
      check_room_on_disk(target.destination, {.depth = more, .bytes = more * size});
    // A delay that the sender gave is kept, and a redelivery delay is not.
    const Duration delay = stored.message.delivery_count == 0 ? stored.due.value_or(now) - now : Duration{};
    append(view.subscriptions,
           {entry.id, moved.body, moved.properties, stored.message.context, timing_in(*view.settings, delay, now)});
  }
  remove(queue, entry.place, entry.size);
}

void DeliveryTransaction::dead_letter(const std::shared_ptr<SubscriptionState>& subscription,
                                      const DestinationSettings& settings, const Delivery& delivery,
                                      std::string_view reason, WallTime now) {
  if (!remove(subscription, delivery)) return;
  ++counts_to_change(subscription).dead;
  const Message& message = delivery.message;
  const bool moved = redirect(*subscription, settings, message, reason, now);
  warnings_.push_back({dead_letter_warning(settings, message, moved, reason), message.context});
}

// The error destination's quota does not apply: the message would have nowhere to go.
bool DeliveryTransaction::redirect(const SubscriptionState& subscription, const DestinationSettings& settings,
                                   const Message& message, std::string_view reason, WallTime now) {
  const auto target = catalog_.view(settings.error_destination);
  if (target.subscriptions.empty()) return false;
  const MessageProperties properties = dead_letter_properties(settings, subscription.name, message, reason);
  append(target.subscriptions, {message.id, message.body, properties, message.context,
                                timing_in(*target.settings, {}, now), message.delivery_count});
  return true;
}

void DeliveryTransaction::expire(const std::shared_ptr<SubscriptionState>& subscription,
                                 const DestinationSettings& settings, const Message& message, WallTime now) {
  ++counts_to_change(subscription).expired;
  if (settings.expiration_policy == ExpirationPolicy::discard) return;
  if (settings.expiration_policy == ExpirationPolicy::log ||
      !redirect(*subscription, settings, message, expired_reason, now))
    warnings_.push_back({expiry_warning(settings, message), message.context});
}

void DeliveryTransaction::check_room_on_disk(const std::string& destination, const Backlog& more) {
  catalog_.check_disk_share(destination, more, check_disk_(more.bytes));
}

void DeliveryTransaction::append(const Subscriptions& subscriptions, const MessageTables::NewMessage& message) {
  for (const auto& subscription : subscriptions) {
    tables_.append(subscription->id, message);
    SubscriptionCounts& counts = counts_to_change(subscription);
    count_waiting(counts, message.timing.due);
    counts.backlog.bytes += size_of(message.body, message.properties);
  }
}

bool DeliveryTransaction::remove(const std::shared_ptr<SubscriptionState>& subscription, MessageTables::Place place,
                                 std::uint64_t size) {
  if (!tables_.erase(subscription->id, place)) return false;
  SubscriptionCounts& counts = counts_to_change(subscription);
  counts.backlog.bytes -= size;
  switch (place.state()) {
    case MessageState::in_flight: --counts.backlog.in_flight; break;
    case MessageState::ready: --counts.backlog.depth; break;
    case MessageState::delayed:
      --counts.backlog.delayed;
      counts.next_due = tables_.next_due(subscription->id);
      break;
  }
  return true;
}

bool DeliveryTransaction::remove(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery) {
  return remove(subscription, MessageTables::place_of(delivery.receipt),
                size_of(delivery.message.body, delivery.message.properties));
}

void DeliveryTransaction::purge_retired() {
  if (std::exchange(has_purged_, true)) return;
  const auto subscription = catalog_.next_retired();
  if (subscription && tables_.purge_subscription(*subscription)) purged_ = subscription;
}

SubscriptionCounts& DeliveryTransaction::counts_to_change(const std::shared_ptr<SubscriptionState>& subscription) {
  if (std::ranges::count(touched_, subscription) == 0) touched_.push_back(subscription);
  return subscription->uncommitted;
}

void DeliveryTransaction::end_transaction(bool committed) {
  catalog_.end_transaction(touched_, committed);
  if (committed && purged_) catalog_.forget_retired(*purged_);
  if (committed) {
    for (const Warning& warning : warnings_) {
      const CallScope scope{tracing::decode_call_context(warning.context), "", ""};
      log_.write(LogLevel::warn, warning.text);
    }
  }
  touched_.clear();
  has_purged_ = false;
  purged_.reset();
  warnings_.clear();
}

}  // namespace reeve::resources
