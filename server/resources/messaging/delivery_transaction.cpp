#include "server/resources/messaging/delivery_transaction.hpp"

#include <algorithm>
#include <utility>

#include "server/resources/messaging/delivery_rules.hpp"
#include "server/tracing/carried_context.hpp"

namespace reeve::resources {

void DeliveryTransaction::send(const std::string& destination, std::span<const OutgoingMessage> messages,
                               std::span<const std::string> ids, std::uint64_t free_disk) {
  const auto view = catalog_.view(destination);
  if (!view.settings) throw no_such_destination(destination);
  const std::uint64_t bytes = checked_size(*view.settings, messages);
  for (const auto& subscription : view.subscriptions) {
    check_quota(*view.settings, subscription->name, subscription->uncommitted.backlog, messages.size(), bytes);
  }
  const std::uint64_t copies = view.subscriptions.size();
  catalog_.check_disk_share(destination, {.depth = copies * messages.size(), .bytes = copies * bytes}, free_disk);
  for (std::size_t i = 0; i < messages.size(); ++i)
    append(view.subscriptions, ids[i], messages[i].body, messages[i].properties, messages[i].context);
}

std::optional<Delivery> DeliveryTransaction::take(const std::shared_ptr<SubscriptionState>& subscription,
                                                  const std::string& application, WallTime now) {
  const auto view = catalog_.view(subscription->destination);
  if (view.paused || std::ranges::count(view.subscriptions, subscription) == 0) return std::nullopt;
  SubscriptionCounts& counts = counts_to_change(subscription);
  if (counts.next_due && *counts.next_due <= now) {
    const auto became_ready = tables_.make_due_ready(subscription->id, now);
    counts.backlog.delayed -= became_ready;
    counts.backlog.depth += became_ready;
    counts.next_due = tables_.next_due(subscription->id);
  }

  auto delivery = tables_.take(subscription->id, application);
  if (!delivery) return std::nullopt;
  --counts.backlog.depth;
  ++counts.backlog.in_flight;
  if (const auto reason = reason_not_to_deliver(*view.settings, *delivery)) {
    dead_letter(subscription, *view.settings, *delivery, *reason);
    return std::nullopt;
  }
  if (delivery->message.delivery_count > 1) ++counts.redelivered;
  return delivery;
}

void DeliveryTransaction::acknowledge(const std::shared_ptr<SubscriptionState>& subscription,
                                      const Delivery& delivery) {
  if (remove(subscription, delivery)) ++counts_to_change(subscription).acknowledged;
}

void DeliveryTransaction::reject(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery,
                                 const DeliveryFailure& failure, WallTime now) {
  const auto settings = catalog_.view(subscription->destination).settings;
  const auto next = redelivery_after(settings.get(), delivery, failure);
  if (!next) {
    dead_letter(subscription, *settings, delivery, failure.reason);
    return;
  }
  const auto due = next->delay > Duration::zero() ? std::optional{wall_after(now, next->delay)} : std::nullopt;
  if (!tables_.put_back(subscription->id, delivery.receipt, due, next->crashes)) return;
  SubscriptionCounts& counts = counts_to_change(subscription);
  --counts.backlog.in_flight;
  ++(due ? counts.backlog.delayed : counts.backlog.depth);
  if (due) counts.next_due = std::min(*due, counts.next_due.value_or(*due));
}

// The error destination's quota does not apply: the message would have nowhere to go.
void DeliveryTransaction::dead_letter(const std::shared_ptr<SubscriptionState>& subscription,
                                      const DestinationSettings& settings, const Delivery& delivery,
                                      std::string_view reason) {
  if (!remove(subscription, delivery)) return;
  ++counts_to_change(subscription).dead;
  const Message& message = delivery.message;
  const Subscriptions targets = catalog_.view(settings.error_destination).subscriptions;
  append(targets, message.id, message.body, dead_letter_properties(settings, message, reason), message.context);
  warnings_.push_back({dead_letter_warning(settings, message, !targets.empty(), reason), message.context});
}

void DeliveryTransaction::append(const Subscriptions& subscriptions, const std::string& id, const std::string& body,
                                 const MessageProperties& properties, const std::string& context) {
  for (const auto& subscription : subscriptions) {
    tables_.append(subscription->id, id, body, properties, context);
    Backlog& backlog = counts_to_change(subscription).backlog;
    ++backlog.depth;
    backlog.bytes += size_of(body, properties);
  }
}

bool DeliveryTransaction::remove(const std::shared_ptr<SubscriptionState>& subscription, const Delivery& delivery) {
  if (!tables_.erase(subscription->id, delivery.receipt)) return false;
  Backlog& backlog = counts_to_change(subscription).backlog;
  --backlog.in_flight;
  backlog.bytes -= size_of(delivery.message.body, delivery.message.properties);
  return true;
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
