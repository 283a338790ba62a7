// The cluster's message store: a JetStream stream for each destination, and a pull consumer for each queue and each
// subscription. It departs from MessageStore's contract where JetStream must:
//
// - A batch is refused whole, but if the broker falls silent in the middle, part of it may be stored.
// - A send is as durable as the NATS servers make it.
// - A message in flight at a crash comes again after the acknowledgement wait.
// - configure() and subscribe() succeed without a broker, and take effect there once it is back.
// - remove() may repeat a message that a consumer pulls at the same moment, or after a crash.
// - browse() takes the oldest messages, and only then sorts the delayed ones to the end.
// - expire() leaves to take() the messages that have been pulled before, and those of topics.
// - status() gives the backlog as it was last read.
#pragma once

#include <memory>

#include "server/resources/cluster/cluster.hpp"
#include "server/resources/messaging/message_store.hpp"

namespace reeve::resources {

/// One for each cluster.
std::shared_ptr<MessageStore> open_jetstream_message_store(std::shared_ptr<Cluster> cluster, Logger log = {},
                                                           const CrashReport& previous_crash = {});

}  // namespace reeve::resources
