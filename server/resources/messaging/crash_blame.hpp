// Decides whether a crash counts against a message that was being handled at the time. These are pure functions.
//
// A crash interrupts every delivery in its process, and at most one of them caused it. Usually the crash report says
// which. If it does not, each message becomes a suspect. Suspects are delivered again one at a time (see
// suspect_gate.hpp), so the next such crash points to one message.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace reeve::resources {

/// What the crashing thread was doing. It is all empty if the process died without a report, as after SIGKILL.
struct CrashReport {
  std::string application;
  std::string message_id;     ///< set if it was handling a message
  bool is_unrelated = false;  ///< it was doing what no message handler starts, such as serving an HTTP request
};

struct InterruptedDelivery {
  std::string_view message_id;
  std::string_view application;  ///< the consumer's; empty if the consumer did not run in the process that crashed
  bool ran_alone = false;        ///< it was a suspect, and had the SuspectGate to itself
};

enum class Blame : std::uint8_t { innocent, suspect, guilty };

Blame blame_for(const CrashReport& crash, const InterruptedDelivery& delivery);

/// What a store remembers about the crashes that have interrupted one message's deliveries.
struct CrashRecord {
  std::uint32_t excused = 0;     ///< deliveries that do not count towards the redelivery limit
  std::uint32_t suspicions = 0;  ///< crashes that it may have caused, since a handler last threw on it

  bool is_suspect() const { return suspicions != 0; }
};

CrashRecord after_crash(CrashRecord record, Blame blame);

}  // namespace reeve::resources
