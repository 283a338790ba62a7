// The handlers of the routes for queues and topics. Thread-safe; for workers.
#pragma once

#include "server/admin/api/api_route.hpp"
#include "server/deployment/lifecycle/application_table.hpp"
#include "server/resources/messaging/broker.hpp"

namespace reeve::admin {

json::object list_queues(const resources::Broker& broker, const deployment::ApplicationTable& table,
                         const ApiCall& call);
json::object send_messages(resources::Broker& broker, const ApiCall& call);
json::object browse_queue(resources::Broker& broker, const ApiCall& call);
json::object move_messages(resources::Broker& broker, const ApiCall& call);
json::object purge_messages(resources::Broker& broker, const ApiCall& call);
json::object pause_queue(resources::Broker& broker, const ApiCall& call);
json::object resume_queue(resources::Broker& broker, const ApiCall& call);
json::object unsubscribe(resources::Broker& broker, const ApiCall& call);

}  // namespace reeve::admin
