// Joins two stores into one. Distributed destinations live in the cluster's store, and the rest in the embedded one.
#pragma once

#include <memory>

#include "server/resources/messaging/message_store.hpp"

namespace reeve::resources {

/// When a destination is reconfigured into the other store, its readers switch to that store. Its messages stay in the
/// old one, and are delivered if it moves back.
std::shared_ptr<MessageStore> split_message_store(std::shared_ptr<MessageStore> embedded,
                                                  std::shared_ptr<MessageStore> distributed);

}  // namespace reeve::resources
