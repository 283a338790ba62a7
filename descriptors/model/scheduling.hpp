// Work managers, request classes and constraints as one scope (a module, an application or the domain) declares them.
// Plain values. An inline definition is listed with the stand-alone ones, and its work manager refers to it by name.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/location.hpp"

namespace reeve::descriptors {

// Names are unique within a kind, and may repeat across kinds.
enum class Kind : std::uint8_t { work_manager, fair_share, response_time, context, min_threads, max_threads, capacity };

inline constexpr std::array class_kinds{Kind::fair_share, Kind::response_time, Kind::context};
inline constexpr std::array constraint_kinds{Kind::min_threads, Kind::max_threads, Kind::capacity};

// The kind's element in config.xml, such as "max-threads-constraint".
std::string_view element_name(Kind kind);
std::optional<Kind> kind_of_element(std::string_view element);

inline constexpr int default_fair_share = 50;

// Servers and clusters. Empty means everywhere.
using Targets = std::vector<std::string>;

struct ClassReference {
  Name name;
  std::optional<Kind> kind;  // none if the reference is a request-class-name, which fits any kind

  bool operator==(const ClassReference&) const = default;
};

struct ContextCase {
  std::string user;  // one of the two may be empty
  std::string group;
  ClassReference request_class;

  bool operator==(const ContextCase&) const = default;
};

struct RequestClass {
  Kind kind = Kind::fair_share;
  std::string name;
  Location location;
  Targets targets;
  int fair_share = default_fair_share;
  std::optional<std::chrono::milliseconds> goal;
  std::vector<ContextCase> cases;
  Location value_location;

  bool operator==(const RequestClass&) const = default;
};

struct Constraint {
  Kind kind = Kind::max_threads;
  std::string name;
  Location location;
  Targets targets;
  std::optional<int> count;       // none: no constraint
  std::optional<Name> pool;       // a maximum's data source
  std::optional<int> queue_size;  // how many may wait behind a maximum; none: as many as capacity admits
  Location value_location;

  bool operator==(const Constraint&) const = default;
};

// Fires when `stuck_thread_count` threads have each been busy for longer than the time.
struct StuckTrigger {
  std::optional<std::chrono::seconds> max_stuck_thread_time;  // none: the server's
  int stuck_thread_count = 1;                                 // at least 1: a count of 0 is read as no trigger
  bool resume_when_unstuck = true;

  bool operator==(const StuckTrigger&) const = default;
};

// Divides a work manager between the keys of its requests.
struct ShareBy {
  enum class Key : std::uint8_t { header, user, tenant, client_address };

  Key key = Key::header;
  std::string header;
  std::optional<int> max_threads_each;
  std::optional<int> capacity_each;
  Location location;

  // As it is written in <key>, such as "header:X-Tenant".
  std::string key_text() const {
    if (key == Key::header) return "header:" + header;
    if (key == Key::client_address) return "client-address";
    return key == Key::user ? "user" : "tenant";
  }

  bool operator==(const ShareBy&) const = default;
};

// A work manager's settings other than its request class and constraints.
struct WorkManagerOptions {
  bool ignore_stuck_threads = false;
  std::optional<StuckTrigger> shutdown_trigger;
  std::optional<std::chrono::milliseconds> max_queue_wait;
  std::optional<ShareBy> share_by;

  bool operator==(const WorkManagerOptions&) const = default;
};

struct WorkManager {
  std::string name;
  Location location;
  Targets targets;
  std::optional<ClassReference> request_class;
  std::optional<Name> min_threads;
  std::optional<Name> max_threads;
  std::optional<Name> capacity;
  WorkManagerOptions options;

  bool operator==(const WorkManager&) const = default;
};

struct Scheduling {
  std::vector<WorkManager> work_managers;
  std::vector<RequestClass> request_classes;
  std::vector<Constraint> constraints;

  bool operator==(const Scheduling&) const = default;
};

}  // namespace reeve::descriptors
