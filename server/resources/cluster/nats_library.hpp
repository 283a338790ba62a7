// Converts Reeve's settings and messages to those of the client library, nats.c, and back.
#pragma once

#include <nats/nats.h>

#include <chrono>
#include <memory>
#include <string>

#include "server/resources/cluster/nats_message.hpp"
#include "server/resources/cluster/settings.hpp"

namespace reeve::resources {

template <auto destroy>
struct NatsDeleter {
  void operator()(auto* object) const { destroy(object); }
};
using OwnedNatsOptions = std::unique_ptr<natsOptions, NatsDeleter<natsOptions_Destroy>>;
using OwnedNatsConnection = std::unique_ptr<natsConnection, NatsDeleter<natsConnection_Destroy>>;
using OwnedNatsSubscription = std::unique_ptr<natsSubscription, NatsDeleter<natsSubscription_Destroy>>;
using OwnedNatsMessage = std::unique_ptr<natsMsg, NatsDeleter<natsMsg_Destroy>>;

/// For connecting, and for each write.
inline constexpr std::chrono::milliseconds nats_io_timeout{2000};
inline constexpr std::chrono::milliseconds nats_ping_interval{2000};
inline constexpr int nats_unanswered_pings = 2;

/// Throws std::runtime_error with the library's text, unless the status is NATS_OK.
void require_nats(natsStatus status);

/// For one attempt to connect to one server. It reads the files that the settings name.
OwnedNatsOptions nats_options(const NatsSettings& settings, const std::string& url, const std::string& client_name);

OwnedNatsMessage to_library(const NatsMessage& message, const char* reply = nullptr);
/// Destroys `received`.
NatsMessage from_library(natsMsg* received);

}  // namespace reeve::resources
