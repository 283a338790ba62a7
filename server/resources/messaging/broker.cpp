#include "server/resources/messaging/broker.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "server/resources/messaging/consumer_engine.hpp"
#include "server/resources/messaging/delivery_rules.hpp"

namespace reeve::resources {
namespace {

std::string paused_sends_text(const std::string& destination) {
  return fmt::format("sends to {0} have been paused since the server started; 'reeve queue resume {0}' allows them",
                     destination);
}

}  // namespace

Broker::Broker(std::shared_ptr<MessageStore> store, io::AlarmClock& alarms, Logger log,
               std::shared_ptr<threads::Executor> housekeeping)
    : store_(std::move(store)), alarms_(alarms), log_(std::move(log)), housekeeping_(std::move(housekeeping)) {}

Broker::Directory Broker::index(const std::vector<DestinationSettings>& destinations) {
  Directory directory;
  for (const auto& each : destinations) {
    if (each.name.empty() || descriptors::contains(each.jndi_names, ""))
      throw std::invalid_argument{"a queue or topic has an empty name"};
    directory.add_unique(each, "destinations");
  }
  for (const auto& each : destinations) {
    if (each.error_destination.empty()) continue;
    const DestinationSettings* target = directory.by_any_name(each.error_destination);
    if (target == nullptr) {
      throw std::invalid_argument{
          fmt::format("the error destination of {}, {}, is not a queue or topic", each.name, each.error_destination)};
    }
    if (target->name == each.name) throw std::invalid_argument{each.name + " is its own error destination"};
  }
  return directory;
}

void Broker::check(const std::vector<DestinationSettings>& destinations) { index(destinations); }

void Broker::configure(std::vector<DestinationSettings> destinations) {
  Directory directory = index(destinations);
  for (auto& each : destinations) {
    if (!each.error_destination.empty()) each.error_destination = directory.by_any_name(each.error_destination)->name;
  }
  store_->configure(destinations);
  const auto has_time_to_live = [](const DestinationSettings& each) { return each.time_to_live.has_value(); };
  if (housekeeping_ && !sweep_ && std::ranges::any_of(destinations, has_time_to_live))
    sweep_.emplace(store_, alarms_, housekeeping_, log_);
  const Lock lock{mutex_};
  directory_ = std::move(directory);
  for (const auto& each : destinations) are_sends_paused_.try_emplace(each.name, each.sends_paused_at_startup);
}

std::string Broker::resolve(std::string_view destination) const {
  const Lock lock{mutex_};
  if (const DestinationSettings* found = directory_.by_any_name(destination)) return found->name;
  throw no_such_destination(std::string{destination});
}

std::string Broker::stored_name(std::string_view destination) const {
  const auto settings = find(destination);
  return settings ? settings->name : std::string{destination};
}

std::optional<DestinationSettings> Broker::find(std::string_view destination) const {
  const Lock lock{mutex_};
  const DestinationSettings* found = directory_.by_any_name(destination);
  return found != nullptr ? std::optional{*found} : std::nullopt;
}

std::string Broker::send(std::string_view destination, const OutgoingMessage& message) {
  return send(destination, std::span{&message, 1}).front();
}

std::vector<std::string> Broker::send(std::string_view destination, std::span<const OutgoingMessage> messages) {
  const std::string name = resolve(destination);
  {
    const Lock lock{mutex_};
    if (are_sends_paused_.at(name)) throw MessagingError{MessagingError::Cause::unavailable, paused_sends_text(name)};
  }
  try {
    std::vector<std::string> ids = store_->send(name, messages);
    const Lock lock{mutex_};
    if (!messages.empty()) refusals_.erase(name);
    return ids;
  } catch (const MessagingError& error) {
    const Lock lock{mutex_};
    if (error.cause() != MessagingError::Cause::too_large) refusals_[name] = error.what();
    throw;
  }
}

Consumer Broker::attach(ConsumerSettings settings) {
  settings.destination = resolve(settings.destination);
  {
    const Lock lock{mutex_};
    consumed_by_[settings.destination].insert(settings.application);
  }
  auto suspects = settings.isolated_suspects ? settings.isolated_suspects : suspects_;
  const auto engine = std::make_shared<ConsumerEngine>(std::move(settings), std::move(suspects), alarms_, log_);
  Consumer consumer{engine};
  engine->start(*store_);
  return consumer;
}

bool Broker::unsubscribe(std::string_view destination, const std::string& subscription) {
  return store_->unsubscribe(stored_name(destination), subscription);
}

void Broker::browse(std::string_view queue, Selection& selection, Listing& listing) {
  store_->browse(stored_name(queue), selection, listing);
}

void Broker::remove(std::string_view queue, Selection& selection, Disposal disposal, Removal& removal) {
  if (!disposal.to.empty()) disposal.to = resolve(disposal.to);
  store_->remove(stored_name(queue), selection, disposal, removal);
}

void Broker::pause(std::string_view destination) { store_->set_paused(resolve(destination), true); }

void Broker::resume(std::string_view destination) {
  const std::string name = resolve(destination);
  store_->set_paused(name, false);
  const Lock lock{mutex_};
  are_sends_paused_.at(name) = false;
}

std::vector<DestinationStatus> Broker::status() const {
  std::vector<DestinationStatus> all = store_->status();
  const Lock lock{mutex_};
  for (DestinationStatus& each : all) {
    if (const auto found = refusals_.find(each.name); found != refusals_.end()) each.refusal = found->second;
    if (const auto found = consumed_by_.find(each.name); found != consumed_by_.end()) each.consumed_by = found->second;
    if (const auto found = are_sends_paused_.find(each.name); found != are_sends_paused_.end() && found->second) {
      each.refusal = paused_sends_text(each.name);
    }
  }
  return all;
}

}  // namespace reeve::resources
