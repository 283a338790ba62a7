// What the scheduler remembers of a task that has ended. Plain values. Of what a client has sent they hold only
// the hashes of keys.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "server/scheduler/limit.hpp"
#include "server/scheduler/refusal.hpp"
#include "server/scheduler/settings.hpp"
#include "server/support/clock.hpp"

namespace reeve::scheduler {

/// Up to 71 minutes.
using ShortSpan = std::chrono::duration<std::uint32_t, std::micro>;

inline ShortSpan shortened(Duration span) {
  return std::chrono::duration_cast<ShortSpan>(std::clamp<Duration>(span, Duration::zero(), ShortSpan::max()));
}

/// 0 stands for no key.
inline std::uint32_t hash_of_key(std::string_view key) {
  return key.empty() ? 0 : static_cast<std::uint32_t>(std::hash<std::string_view>{}(key)) | 1U;
}

/// What many tasks have in common.
struct TaskOrigin {
  std::string application;
  std::string work_manager;
  std::string work_manager_id;  ///< see WorkManagerSettings::id
  std::string component;
  std::string request_class;  ///< empty for the work manager's own

  auto operator<=>(const TaskOrigin&) const = default;
};

struct TaskRecord {
  std::uint32_t& key(KeySource::Kind kind) { return keys.at(static_cast<std::size_t>(kind)); }
  std::uint32_t key(KeySource::Kind kind) const { return keys.at(static_cast<std::size_t>(kind)); }
  TimePoint end() const { return arrival + wait + run; }

  TimePoint arrival;
  std::uint64_t serial = 0;        ///< 0 if it was not admitted
  std::uint64_t scheduled_by = 0;  ///< the serial of the task that submitted it, or 0
  std::uint32_t origin = 0;        ///< an index in the list of origins
  std::array<std::uint32_t, 4>
      keys{};  ///< one for each kind. A header is known only while the work manager shares by it

  ShortSpan wait{};     ///< in the queue
  ShortSpan run{};      ///< on its thread. The next four are parts of that, and the rest was spent waiting for a CPU
  ShortSpan cpu{};      ///< measured for some tasks, and otherwise their component's mean
  ShortSpan blocked{};  ///< other than in the next two ways
  ShortSpan work_wait{};
  ShortSpan lease_wait{};
  ShortSpan before_lease{};
  ShortSpan lease_held{};
  std::uint16_t data_source = 0;  ///< its index in the list of data sources plus 1, or 0 if the task took no lease

  std::optional<Refusal> refusal;
  Limit held_by = Limit::none;
  bool is_request = false;
  bool is_deferred = false;
  bool can_share_lease = false;
};

}  // namespace reeve::scheduler
