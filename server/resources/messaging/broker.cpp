#include "server/resources/messaging/broker.hpp"

#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "descriptors/text.hpp"
#include "server/resources/messaging/consumer_engine.hpp"
#include "server/resources/messaging/delivery_rules.hpp"

namespace reeve::resources {

Broker::Broker(std::shared_ptr<MessageStore> store, io::AlarmClock& alarms, Logger log)
    : store_(std::move(store)), alarms_(alarms), log_(std::move(log)) {}

Broker::Directory Broker::index(const std::vector<DestinationSettings>& destinations) {
  Directory directory;
  for (const auto& each : destinations) {
    const auto destination = std::make_shared<const DestinationSettings>(each);
    const auto add_name = [&](const std::string& name) {
      if (name.empty()) throw std::invalid_argument{"a queue or topic has an empty name"};
      const auto& owner = directory.emplace(name, destination).first->second;
      if (owner == destination) return;
      throw std::invalid_argument{
          fmt::format("the destinations {} and {} are both called {}", owner->name, each.name, name)};
    };
    add_name(each.name);
    for (const auto& name : each.jndi_names) {
      add_name(name);
      add_name(descriptors::jndi_key(name));
    }
  }
  for (const auto& each : destinations) {
    if (each.error_destination.empty()) continue;
    const auto target = directory.find(each.error_destination);
    if (target == directory.end()) {
      throw std::invalid_argument{
          fmt::format("the error destination of {}, {}, is not a queue or topic", each.name, each.error_destination)};
    }
    if (target->second->name == each.name) throw std::invalid_argument{each.name + " is its own error destination"};
  }
  return directory;
}

void Broker::check(const std::vector<DestinationSettings>& destinations) { index(destinations); }

void Broker::configure(std::vector<DestinationSettings> destinations) {
  Directory directory = index(destinations);
  for (auto& each : destinations) {
    if (!each.error_destination.empty()) each.error_destination = directory.at(each.error_destination)->name;
  }
  store_->configure(destinations);
  const Lock lock{mutex_};
  directory_.swap(directory);
}

std::shared_ptr<const DestinationSettings> Broker::look_up(std::string_view destination) const {
  const Lock lock{mutex_};
  auto found = directory_.find(destination);
  if (found == directory_.end()) found = directory_.find(descriptors::jndi_key(destination));
  return found != directory_.end() ? found->second : nullptr;
}

std::shared_ptr<const DestinationSettings> Broker::resolve(std::string_view destination) const {
  if (auto found = look_up(destination)) return found;
  throw no_such_destination(std::string{destination});
}

std::optional<DestinationSettings> Broker::find(std::string_view destination) const {
  const auto found = look_up(destination);
  return found ? std::optional{*found} : std::nullopt;
}

std::string Broker::send(std::string_view destination, const OutgoingMessage& message) {
  return send(destination, std::span{&message, 1}).front();
}

std::vector<std::string> Broker::send(std::string_view destination, std::span<const OutgoingMessage> messages) {
  const auto settings = resolve(destination);
  try {
    std::vector<std::string> ids = store_->send(settings->name, messages);
    const Lock lock{mutex_};
    if (!messages.empty()) refusals_.erase(settings->name);
    return ids;
  } catch (const MessagingError& error) {
    const Lock lock{mutex_};
    if (error.cause() != MessagingError::Cause::too_large) refusals_[settings->name] = error.what();
    throw;
  }
}

Consumer Broker::attach(ConsumerSettings settings) {
  settings.destination = resolve(settings.destination)->name;
  auto suspects = settings.isolated_suspects ? settings.isolated_suspects : suspects_;
  const auto engine = std::make_shared<ConsumerEngine>(std::move(settings), std::move(suspects), alarms_, log_);
  Consumer consumer{engine};
  engine->start(*store_);
  return consumer;
}

bool Broker::unsubscribe(std::string_view destination, const std::string& subscription) {
  const auto settings = find(destination);  // one that has left the configuration goes by its name alone
  return store_->unsubscribe(settings ? settings->name : std::string{destination}, subscription);
}

void Broker::pause(std::string_view destination) { store_->set_paused(resolve(destination)->name, true); }

void Broker::resume(std::string_view destination) { store_->set_paused(resolve(destination)->name, false); }

std::vector<DestinationStatus> Broker::status() const {
  std::vector<DestinationStatus> all = store_->status();
  const Lock lock{mutex_};
  for (DestinationStatus& each : all) {
    if (const auto found = refusals_.find(each.name); found != refusals_.end()) each.refusal = found->second;
  }
  return all;
}

}  // namespace reeve::resources
