#include "server/resources/messaging/catalog.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

// When a queue is reconfigured as a topic, or a topic as a queue, the old subscriptions are kept but not used.
bool is_in_use(const SubscriptionState& subscription, const DestinationSettings* settings) {
  return settings != nullptr && subscription.name.empty() == (settings->kind == DestinationKind::queue);
}

/// An estimate, with 100 bytes for each message's id and rows.
std::uint64_t size_on_disk(const Backlog& backlog) { return backlog.bytes + 100 * backlog.messages(); }

void add_to_status(DestinationStatus& status, const SubscriptionCounts& counts) {
  status.backlog += counts.backlog;
  status.acknowledged += counts.acknowledged;
  status.redelivered += counts.redelivered;
  status.dead += counts.dead;
  status.expired += counts.expired;
}

}  // namespace

void Catalog::configure(const std::vector<DestinationSettings>& destinations) {
  const Lock lock{mutex_};
  for (auto& [name, destination] : destinations_) destination.settings.reset();
  for (const auto& settings : destinations) {
    auto& destination = destinations_[settings.name];
    destination.settings = std::make_shared<const DestinationSettings>(settings);
    if (!std::exchange(destination.was_configured, true) && settings.delivery_paused_at_startup)
      destination.paused = true;
    for (const auto& subscription : destination.subscriptions) mark_changed(*subscription);
  }
}

Catalog::DestinationView Catalog::view(const std::string& destination) const {
  const Lock lock{mutex_};
  const auto found = destinations_.find(destination);
  if (found == destinations_.end()) return {};
  DestinationView view{found->second.settings, found->second.paused, {}};
  for (const auto& subscription : found->second.subscriptions) {
    if (is_in_use(*subscription, view.settings.get())) view.subscriptions.push_back(subscription);
  }
  return view;
}

void Catalog::set_paused(const std::string& destination, bool paused) {
  const Lock lock{mutex_};
  destinations_[destination].paused = paused;
  for (const auto& subscription : destinations_[destination].subscriptions) mark_changed(*subscription);
}

void Catalog::count_sent(const std::string& destination, std::uint64_t messages) {
  const Lock lock{mutex_};
  destinations_[destination].sent += messages;
}

void Catalog::check_disk_share(const std::string& destination, const Backlog& more, std::uint64_t free_disk) {
  const Lock lock{mutex_};
  const accounts::Account& account = update_disk_account(destination);
  disk_.set_total(disk_.used() + free_disk);
  if (account.may_take(size_on_disk(more))) return;
  throw MessagingError{MessagingError::Cause::disk_full,
                       fmt::format("{} has its whole share of the message store's disk: it holds about {} bytes, and "
                                   "the {} that are free are kept for other queues and topics",
                                   destination, account.used(), free_disk)};
}

accounts::Account& Catalog::update_disk_account(const std::string& destination) {
  Destination& owner = destinations_[destination];
  accounts::Account& account = owner.disk ? *owner.disk : owner.disk.emplace(disk_, accounts::Owner{destination});
  account.give_back(account.used());
  for (const auto& subscription : owner.subscriptions) account.take(size_on_disk(subscription->committed.backlog));
  return account;
}

void Catalog::add(const std::shared_ptr<SubscriptionState>& subscription) {
  const Lock lock{mutex_};
  destinations_[subscription->destination].subscriptions.push_back(subscription);
  update_disk_account(subscription->destination);
}

std::shared_ptr<SubscriptionState> Catalog::find(const std::string& destination,
                                                 const std::string& subscription_name) const {
  const Lock lock{mutex_};
  const auto found = destinations_.find(destination);
  if (found == destinations_.end()) return nullptr;
  const auto subscription = std::ranges::find(found->second.subscriptions, subscription_name, &SubscriptionState::name);
  return subscription != found->second.subscriptions.end() ? *subscription : nullptr;
}

Subscriptions Catalog::all_subscriptions() const {
  Subscriptions all;
  const Lock lock{mutex_};
  for (const auto& [name, destination] : destinations_)
    std::ranges::copy(destination.subscriptions, std::back_inserter(all));
  return all;
}

void Catalog::set_durable(SubscriptionState& subscription, bool durable) {
  const Lock lock{mutex_};
  subscription.durable = durable;
  retire_if_unwanted(subscription);
}

bool Catalog::add_reader(SubscriptionState& subscription, const ChangeCallback& reader) {
  const Lock lock{mutex_};
  if (std::ranges::count(destinations_[subscription.destination].subscriptions, subscription.id,
                         &SubscriptionState::id) == 0)
    return false;
  subscription.readers.push_back(reader);
  return true;
}

void Catalog::remove_reader(SubscriptionState& subscription, const ChangeCallback& reader) {
  const Lock lock{mutex_};
  std::erase(subscription.readers, reader);
  retire_if_unwanted(subscription);
}

void Catalog::retire_if_unwanted(SubscriptionState& subscription) {
  if (subscription.durable || !subscription.readers.empty()) return;
  auto& destination = destinations_[subscription.destination];
  if (std::erase_if(destination.subscriptions, [&](const auto& each) { return each.get() == &subscription; }) == 0)
    return;
  destination.retired_counts.acknowledged += subscription.committed.acknowledged;
  destination.retired_counts.redelivered += subscription.committed.redelivered;
  destination.retired_counts.dead += subscription.committed.dead;
  destination.retired_counts.expired += subscription.committed.expired;
  retired_.push_back(subscription.id);
  update_disk_account(subscription.destination);
}

void Catalog::retire(std::int64_t subscription) {
  const Lock lock{mutex_};
  retired_.push_back(subscription);
}

std::optional<std::int64_t> Catalog::next_retired() const {
  const Lock lock{mutex_};
  if (retired_.empty()) return std::nullopt;
  return retired_.front();
}

void Catalog::forget_retired(std::int64_t subscription) {
  const Lock lock{mutex_};
  std::erase(retired_, subscription);
}

void Catalog::end_transaction(const Subscriptions& touched, bool committed) {
  const Lock lock{mutex_};
  for (const auto& subscription : touched) {
    if (!committed) subscription->uncommitted = subscription->committed;
    if (subscription->uncommitted.backlog.depth > subscription->committed.backlog.depth ||
        subscription->uncommitted.next_due != subscription->committed.next_due) {
      mark_changed(*subscription);
    }
    subscription->committed = subscription->uncommitted;
    update_disk_account(subscription->destination);
  }
}

void Catalog::mark_changed(const SubscriptionState& subscription) {
  for (const auto& reader : subscription.readers) {
    if (std::ranges::count(to_notify_, reader) == 0) to_notify_.push_back(reader);
  }
}

void Catalog::notify_readers() {
  std::vector<ChangeCallback> readers;
  {
    const Lock lock{mutex_};
    readers.swap(to_notify_);
  }
  for (const auto& reader : readers) (*reader)();
}

void Catalog::keep_unrecorded(SubscriptionState& subscription, std::vector<Settlement> settlements) {
  const Lock lock{mutex_};
  std::ranges::move(settlements, std::back_inserter(subscription.unrecorded));
}

std::vector<Settlement> Catalog::take_unrecorded(SubscriptionState& subscription) {
  const Lock lock{mutex_};
  return std::exchange(subscription.unrecorded, {});
}

Availability Catalog::available(const SubscriptionState& subscription, WallTime now) const {
  const Lock lock{mutex_};
  const Destination& destination = destinations_.at(subscription.destination);
  if (destination.paused || !is_in_use(subscription, destination.settings.get())) {
    return {.is_paused = destination.paused};
  }
  const auto& due = subscription.committed.next_due;
  Availability available{subscription.committed.backlog.depth, std::nullopt};
  if (due && *due > now) available.next_due = *due - now;
  // Ask for one more take(). That call makes the due messages ready, and retries the unrecorded settlements.
  if ((due && *due <= now) || !subscription.unrecorded.empty()) ++available.ready;
  return available;
}

std::uint64_t Catalog::mean_message_size(const SubscriptionState& subscription) const {
  const Lock lock{mutex_};
  const Backlog& backlog = subscription.committed.backlog;
  return backlog.bytes / std::max<std::uint64_t>(backlog.messages(), 1);
}

std::vector<DestinationStatus> Catalog::status(WallTime now) const {
  std::vector<DestinationStatus> all;
  const Lock lock{mutex_};
  for (const auto& [name, destination] : destinations_) {
    DestinationStatus status{.name = name, .configured = destination.settings != nullptr};
    status.paused = destination.paused;
    status.sent = destination.sent;
    add_to_status(status, destination.retired_counts);
    for (const auto& subscription : destination.subscriptions) {
      add_to_status(status, subscription->committed);
      if (const auto due = subscription->committed.next_due) {
        status.next_redelivery =
            std::clamp(*due - now, Duration::zero(), status.next_redelivery.value_or(Duration::max()));
      }
      if (subscription->name.empty()) continue;
      status.kind = DestinationKind::topic;
      status.subscriptions.push_back({subscription->name, subscription->durable, subscription->committed.backlog});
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
