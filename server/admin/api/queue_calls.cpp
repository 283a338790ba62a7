#include "server/admin/api/queue_calls.hpp"

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {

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
  for (std::string& body : fields.texts("messages")) messages.push_back({std::move(body), properties});
  return {{"sent", broker.send(fields.text("name"), messages).size()}};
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
