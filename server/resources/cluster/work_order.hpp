// The types that the senders and the receivers of remote work have in common.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "server/support/call_context.hpp"

namespace reeve::resources {

struct WorkOrder {
  std::string application;
  std::string module;  ///< where the search for the work manager starts
  std::string work_manager;
  std::string kind;
  std::string argument;
  CallContext context;  ///< without a bean's names, which mean nothing in another process
};

struct WorkOutcome {
  enum class End : std::uint8_t { done, failed, rejected };

  End end = End::rejected;  ///< rejected work has not started, and never will
  std::string text;         ///< the result, or the reason
};

/// A member's reply to an order.
struct WorkAdmission {
  enum class Result : std::uint8_t { refused, busy, accepted };

  Result result = Result::refused;
  std::uint64_t backlog = 0;      ///< when busy: the tasks that wait there
  std::string reason;             ///< when refused
  std::function<void()> release;  ///< when accepted. Does not block, and does nothing once the work has ended
};

/// How accepted work reports to its sender.
struct WorkProgress {
  // These two are called on the worker, and may block.
  std::function<bool()> may_start;  ///< on false the work must not run
  std::function<void(const WorkOutcome&)> ran;

  /// On any thread, once the work has left its work manager, whether it ran or not. Does not block.
  std::function<void(const WorkOutcome&)> left;
};

/// A running application that can run remote work.
class WorkReceiver {
 public:
  /// Does not block. With `only_if_idle`, the result is `busy` if the work would have to wait.
  virtual WorkAdmission admit(const WorkOrder& order, bool only_if_idle, WorkProgress progress) = 0;

 protected:
  ~WorkReceiver() = default;
};

}  // namespace reeve::resources
