// The messages that members send to each other, and their bytes. These are pure functions.
//
// A cluster is upgraded one member at a time, so the format must stay compatible in both directions. A message is a
// sequence of fields without names:
//
// - A number, flag, enumerator or duration (in nanoseconds) is 8 bytes, least significant first.
// - A text is its length as a number, and then its bytes.
// - A list of texts is one text that holds them all.
//
// A reader ignores fields after those that it knows, and reads missing ones as zero or empty. So a message can gain
// fields at its end, and an enumeration can gain values at its end. Nothing else may change.
//
// Each decode function throws std::runtime_error if a field is cut short or an enumerator is unknown. A string_view in
// its result points into the bytes that it was given.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "server/resources/cluster/work_order.hpp"
#include "server/resources/messaging/crash_blame.hpp"
#include "server/support/clock.hpp"
#include "server/support/wall_clock.hpp"

namespace reeve::resources {

/// The part of a member that a message is addressed to.
enum class ClusterService : std::uint8_t { members, messaging, work, broadcasts };

namespace protocol {

/// Wraps every message except a reply.
struct Envelope {
  ClusterService service = ClusterService::members;
  std::string_view from;  ///< the sender's process
  std::string_view payload;
};

/// The payload for ClusterService::members.
struct Heartbeat {
  std::string server;
  std::set<std::string> offers;
};

/// The payload for ClusterService::messaging. It says that messages can be pulled from a stream after `delay`.
struct Announcement {
  std::string stream;
  std::optional<std::string> subscription;  ///< if empty, every subscription has them
  std::uint64_t messages = 0;
  Duration delay{};
  bool asks_for_in_flight = false;  ///< the reply is then the keys of the messages that the receiver is handling
};

/// The payload for ClusterService::work.
struct WorkMessage {
  enum class Kind : std::uint8_t {
    order,    ///< to the receiver. The body is an Order, and the reply is a WorkAdmission
    start,    ///< to the sender. The reply is a permission
    outcome,  ///< to the sender. The body is a WorkOutcome
    release,  ///< to the receiver, which asks the work to end
    forget,   ///< to the receiver: the sender no longer needs the outcome
  };

  Kind kind = Kind::order;
  std::uint64_t work_id = 0;  ///< chosen by the sender
  std::string_view body;
};

struct Order {
  WorkOrder work;
  bool only_if_idle = false;
};

/// What is kept in JetStream about a message that has been rejected, suspected or deferred. See delivery_records.hpp.
struct DeliveryRecord {
  std::uint32_t delivery = 0;  ///< the number of the delivery that it describes
  CrashRecord crashes;
  bool is_in_flight = false;  ///< the next four fields are set only if this is
  bool is_alone = false;
  std::string server;
  std::string process;
  std::string application;
  std::uint32_t deferrals = 0;  ///< deliveries that reached no handler, because the message was not due yet
  WallTime due;                 ///< of the next delivery
  std::string last_failure;
};

std::string encode(const Envelope& envelope);
std::string encode(const Heartbeat& heartbeat);
std::string encode(const Announcement& announcement);
std::string encode(const WorkMessage& message);
std::string encode(const WorkOrder& order, bool only_if_idle);
std::string encode(const WorkAdmission& answer);
std::string encode(const WorkOutcome& outcome);
std::string encode(const DeliveryRecord& record);
std::string encode(const CrashReport& crash);
std::string encode_permission(bool may_start);
std::string encode_keys(const std::set<std::string>& keys);

Envelope decode_envelope(std::string_view bytes);
Heartbeat decode_heartbeat(std::string_view bytes);
Announcement decode_announcement(std::string_view bytes);
WorkMessage decode_work_message(std::string_view bytes);
Order decode_order(std::string_view bytes);
WorkAdmission decode_admission(std::string_view bytes);
WorkOutcome decode_outcome(std::string_view bytes);
DeliveryRecord decode_delivery_record(std::string_view bytes);
CrashReport decode_crash_report(std::string_view bytes);
bool decode_permission(std::string_view bytes);
std::set<std::string> decode_keys(std::string_view bytes);

}  // namespace protocol
}  // namespace reeve::resources
