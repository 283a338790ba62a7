// The words that those who schedule remote work and those who run it have in common.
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

/// A member's answer to an order.
struct WorkAnswer {
  enum class Verdict : std::uint8_t { refused, busy, taken };

  Verdict verdict = Verdict::refused;
  std::uint64_t backlog = 0;      ///< when busy: the tasks that wait there
  std::string reason;             ///< when refused
  std::function<void()> release;  ///< when taken. Does not block, and is harmless after the end
};

/// How work that was taken reports to whoever ordered it.
struct WorkProgress {
  // On the worker. They may block.
  std::function<bool()> may_start;  ///< on false the work must not run
  std::function<void(const WorkOutcome&)> ran;

  /// On any thread, once the work has left its work manager, whether it ran or not. Does not block.
  std::function<void(const WorkOutcome&)> left;
};

/// A running application, as a place where work is done.
class WorkSite {
 public:
  /// Does not block. With `only_if_idle`, work that would have to wait is answered as busy.
  virtual WorkAnswer admit(const WorkOrder& order, bool only_if_idle, WorkProgress progress) = 0;

 protected:
  ~WorkSite() = default;
};

}  // namespace reeve::resources
