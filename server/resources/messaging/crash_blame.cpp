#include "server/resources/messaging/crash_blame.hpp"

namespace reeve::resources {

Blame blame_for(const CrashReport& crash, const InterruptedDelivery& delivery) {
  const bool in_another_application = !crash.application.empty() && crash.application != delivery.application;
  if (delivery.application.empty() || in_another_application || crash.is_unrelated) return Blame::innocent;
  if (!crash.message_id.empty()) return crash.message_id == delivery.message_id ? Blame::guilty : Blame::innocent;
  return delivery.ran_alone ? Blame::guilty : Blame::suspect;
}

CrashRecord after_crash(CrashRecord record, Blame blame) {
  if (blame != Blame::guilty) ++record.excused;
  // A guilty message is also retried alone, so that its next crash interrupts as little as possible.
  if (blame != Blame::innocent) ++record.suspicions;
  return record;
}

}  // namespace reeve::resources
