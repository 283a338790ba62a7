// Two stores as one: distributed destinations live in the shared one, and the rest in the server's own.
#pragma once

#include <memory>

#include "server/resources/messaging/message_store.hpp"

namespace reeve::resources {

/// When a destination changes sides its readers follow it, and its messages stay behind until it is back.
std::shared_ptr<MessageStore> split_message_store(std::shared_ptr<MessageStore> embedded,
                                                  std::shared_ptr<MessageStore> distributed);

}  // namespace reeve::resources
