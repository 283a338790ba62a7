#pragma once

#include <cstdint>
#include <string_view>

namespace reeve::scheduler {

/// Why work was turned away, or dropped before it started.
enum class Refusal : std::uint8_t {
  capacity,         ///< its work manager's capacity is in use
  capacity_each,    ///< its key has as many tasks as one key may have
  queue_size,       ///< the queue behind its maximum-threads constraint is full
  shared_capacity,  ///< the server as a whole is full
  pool_full,        ///< its named pool is full
  expired,          ///< it waited longer than its work manager allows
  abandoned,        ///< its client has gone
  stuck_threads,    ///< its work manager is shut down until its stuck threads return
  no_thread,        ///< the system would not give a thread
  stopped,          ///< its application or the server is stopping
};

/// A stable word for logs and JSON, such as "capacity".
std::string_view name_of(Refusal refusal);

/// A phrase fit for a client: it names no application, file or setting's value.
std::string_view describe(Refusal refusal);

}  // namespace reeve::scheduler
