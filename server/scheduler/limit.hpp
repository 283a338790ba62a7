#pragma once

#include <cstdint>
#include <string_view>

namespace reeve::scheduler {

/// What can hold work back or turn it away.
enum class Limit : std::uint8_t {
  none,
  stopped,
  shut_down,  ///< by its stuck threads
  capacity,
  capacity_each,
  key_reserve,  ///< the last places of the capacity are kept for other keys
  queue_size,
  shared_capacity,
  max_threads,
  max_threads_each,
  ceiling,
  reserve,  ///< the pool's last threads are kept for other applications
  cpus,
  memory,
  thread_failure,
  data_source,  ///< as many requests run as its connections can serve
};

/// A stable word for logs and JSON, such as "max-threads".
std::string_view name_of(Limit limit);

}  // namespace reeve::scheduler
