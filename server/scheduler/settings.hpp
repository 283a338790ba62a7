// What an operator can say about scheduling, as plain values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::scheduler {

/// All work managers that name a class or a constraint share one object. Outside the scheduler it is only a handle.
struct RequestClass;
struct Constraint;
using RequestClassRef = std::shared_ptr<RequestClass>;
using ConstraintRef = std::shared_ptr<Constraint>;

inline constexpr int default_share = 50;
inline constexpr std::size_t default_queue_size = 8192;

struct FairShare {
  int share = default_share;  ///< at least 1

  bool operator==(const FairShare&) const = default;
};

struct ResponseTime {
  Duration goal{};  ///< zero or less is no goal: the class then has the default share

  bool operator==(const ResponseTime&) const = default;
};

/// Matches a caller who is the user or is in the group; an empty name matches nobody.
struct ContextCase {
  std::string user;
  std::string group;
  RequestClassRef request_class;  ///< a fair-share or response-time class; any other counts as no match

  bool operator==(const ContextCase&) const = default;
};

/// The first case that matches the user wins, else the first that matches a group, else the default share.
struct ContextClass {
  std::vector<ContextCase> cases;

  bool operator==(const ContextClass&) const = default;
};

using ClassSettings = std::variant<FairShare, ResponseTime, ContextClass>;

enum class ConstraintKind : std::uint8_t { min_threads, max_threads, capacity };

struct ConstraintSettings {
  std::optional<std::size_t> count;             ///< none, or 0, constrains nothing
  std::size_t queue_size = default_queue_size;  ///< how many may wait behind a maximum
  bool is_declared = true;                      ///< the status leaves out those that the server makes for itself
};

/// Where the *key* of a task comes from.
struct KeySource {
  enum class Kind : std::uint8_t { header, user, tenant, client_address };

  Kind kind = Kind::header;
  std::string header;

  bool operator==(const KeySource&) const = default;
};

/// Divides a work manager's thread time and capacity between the keys of its tasks.
struct ShareBy {
  KeySource source;
  std::size_t max_threads_each = 0;  ///< 0 limits nothing
  std::size_t capacity_each = 0;     ///< 0 limits nothing

  bool operator==(const ShareBy&) const = default;
};

struct WorkManagerSettings {
  RequestClassRef request_class;  ///< null for a default share of its own
  ConstraintRef min_threads;
  ConstraintRef max_threads;
  ConstraintRef capacity;
  std::optional<Duration> longest_wait;  ///< work that has waited longer is refused as expired
  std::optional<ShareBy> share_by;

  /// For the server's own work, which must go on whatever applications do. It takes no shared capacity, and has a
  /// minimum of one thread. The settings of such a work manager are never changed.
  bool is_essential = false;

  /// Says which definition this is an instance of, and is empty for the server's own work managers. An application's
  /// instances that have the same id count their keys together.
  std::string id{};

  bool operator==(const WorkManagerSettings&) const = default;
};

struct PoolSettings {
  std::size_t min_threads = 1;
  std::size_t max_threads = 400;  ///< the ceiling; only minimum-threads constraints may exceed it
  std::size_t shared_capacity = 65536;
  Duration idle_timeout = std::chrono::seconds(60);
};

}  // namespace reeve::scheduler
