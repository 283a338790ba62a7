#include "server/admin/api/queue_calls.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "descriptors/text.hpp"
#include "server/admin/reports/status_fields.hpp"
#include "server/resources/messaging/delivery_rules.hpp"
#include "server/support/base64.hpp"
#include "server/support/utf8.hpp"

namespace reeve::admin {
namespace {

constexpr int messages_browsed_by_default = 100;
constexpr int most_messages_named = 10'000;  ///< in a listing, and as the ids of a call

resources::Selection selection_of(const RequestFields& fields) {
  const std::vector<std::string> ids = fields.texts("ids");
  if (std::ssize(ids) > most_messages_named)
    throw std::runtime_error{fmt::format("a call takes at most {} ids", most_messages_named)};
  return ids.empty() ? resources::Selection{} : resources::Selection{{ids.begin(), ids.end()}};
}

std::string missing_text(const std::string& queue, const resources::Selection& selection) {
  return fmt::format("{} has no message {}", queue, fmt::join(selection.missing(), ", "));
}

std::string_view state_name(resources::MessageState state) {
  if (state == resources::MessageState::in_flight) return "in-flight";
  return state == resources::MessageState::ready ? "ready" : "delayed";
}

json::value milliseconds_until(std::optional<WallTime> time) {
  if (!time) return nullptr;
  return std::chrono::ceil<std::chrono::milliseconds>(std::max(*time - wall_now(), Duration::zero())).count();
}

json::object message_json(const resources::BrowsedMessage& browsed) {
  const resources::Message& message = browsed.message;
  json::object properties;
  for (const auto& [name, value] : message.properties) properties[to_valid_utf8(name)] = to_valid_utf8(value);
  std::string failure = browsed.last_failure;
  const auto earlier_failure = message.properties.find(resources::failure_property);
  if (failure.empty() && earlier_failure != message.properties.end()) failure = earlier_failure->second;

  const std::string text = to_valid_utf8(message.body);
  json::object shown{{"id", to_valid_utf8(message.id)},
                     {"state", state_name(browsed.state)},
                     {"delivery_count", std::uint64_t{browsed.earlier_deliveries} + message.delivery_count},
                     {"last_failure", to_valid_utf8(failure)},
                     {"due_in_ms", milliseconds_until(browsed.due)},
                     {"expires_in_ms", milliseconds_until(browsed.expires)},
                     {"properties", std::move(properties)},
                     {"body_bytes", message.body.size()},
                     {"body", text}};
  if (text != message.body) shown["body_base64"] = encode_base64(message.body);
  return shown;
}

/// Even a reply with an `error` says how many messages were removed.
json::object remove_messages(resources::Broker& broker, const RequestFields& fields,
                             const resources::Disposal& disposal) {
  const std::string name = fields.text("name");
  resources::Selection selection = selection_of(fields);
  if (selection.is_all() != fields.flag("all")) throw std::runtime_error{"give either 'ids' or 'all'"};

  resources::Removal removal;
  std::string error;
  try {
    broker.remove(name, selection, disposal, removal);
    if (!selection.missing().empty()) {
      error = missing_text(name, selection);
    } else if (!selection.is_all() && removal.in_flight != 0) {
      error = fmt::format("{} of those messages cannot be removed while being handled", removal.in_flight);
    }
  } catch (const resources::MessagingError& refusal) {
    error = refusal.what();
  }
  const char* done = disposal.is_move ? "moved" : "purged";
  json::object reply{{"name", name}, {done, removal.removed}, {"in_flight", removal.in_flight}};
  if (!error.empty()) reply["error"] = fmt::format("{} ({} {})", error, removal.removed, done);
  return reply;
}

}  // namespace

json::object list_queues(const resources::Broker& broker, const deployment::ApplicationTable& table,
                         const ApiCall& /*call*/) {
  const auto to_json = [](const QueueStatus& queue) { return json_of(queue, queue_fields); };
  return {{"queues", array_of(collect_queues(broker, table), to_json)}};
}

json::object send_messages(resources::Broker& broker, const ApiCall& call) {
  const RequestFields fields = call.fields();
  resources::MessageProperties properties;
  for (const std::string& pair : fields.texts("properties")) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos) throw std::runtime_error{"a property is written NAME=VALUE"};
    properties[pair.substr(0, equals)] = pair.substr(equals + 1);
  }
  std::vector<resources::OutgoingMessage> messages;
  const Duration delay = fields.seconds("delay").value_or(Duration{});
  for (std::string& body : fields.texts("messages")) messages.push_back({std::move(body), properties, "", delay});
  return {{"sent", broker.send(fields.text("name"), messages).size()}};
}

json::object browse_queue(resources::Broker& broker, const ApiCall& call) {
  const RequestFields fields = call.fields();
  const std::string name = fields.text("name");
  resources::Selection selection = selection_of(fields);
  const int limit = fields.positive_number("limit").value_or(messages_browsed_by_default);
  if (limit > most_messages_named)
    throw std::runtime_error{fmt::format("the limit can be at most {}", most_messages_named)};
  resources::Listing listing{.limit = static_cast<std::size_t>(limit)};
  broker.browse(name, selection, listing);
  if (!listing.has_more && !selection.missing().empty()) throw std::runtime_error{missing_text(name, selection)};
  return {{"name", name}, {"messages", array_of(listing.messages, message_json)}, {"more", listing.has_more}};
}

json::object move_messages(resources::Broker& broker, const ApiCall& call) {
  const RequestFields fields = call.fields();
  const resources::Disposal disposal{.is_move = true, .to = fields.has("to") ? fields.text("to") : ""};
  if (fields.has("to") && disposal.to.empty()) throw std::runtime_error{"the name of the destination is empty"};
  return remove_messages(broker, fields, disposal);
}

json::object purge_messages(resources::Broker& broker, const ApiCall& call) {
  return remove_messages(broker, call.fields(), {});
}

json::object pause_queue(resources::Broker& broker, const ApiCall& call) {
  const std::string name = call.fields().text("name");
  broker.pause(name);
  return {{"name", name}, {"paused", true}};
}

json::object resume_queue(resources::Broker& broker, const ApiCall& call) {
  const std::string name = call.fields().text("name");
  broker.resume(name);
  return {{"name", name}, {"paused", false}};
}

json::object unsubscribe(resources::Broker& broker, const ApiCall& call) {
  const std::string topic = call.fields().text("name");
  const std::string subscription = call.fields().text("subscription");
  if (!broker.unsubscribe(topic, subscription)) {
    throw std::runtime_error{fmt::format("{} has no subscription {}; 'reeve queue list' shows those that there are",
                                         descriptors::quote(topic), descriptors::quote(subscription))};
  }
  return {{"name", topic}, {"subscription", subscription}};
}

}  // namespace reeve::admin
