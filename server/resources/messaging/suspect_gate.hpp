// Lets the suspects of a crash (see crash_blame.hpp) be handled one at a time. There is one gate for each process that
// runs applications' code. Thread-safe.
//
// A handler that hangs must not hold up other messages for ever, so a suspect has the gate to itself only for a limited
// time. When another delivery joins it after that, it no longer counts as running alone.
#pragma once

#include <cstddef>
#include <memory>
#include <stop_token>

#include "server/resources/messaging/message_store.hpp"
#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class SuspectGate {
 public:
  /// Held while one suspect is handled.
  class Pass {
   public:
    /// Waits until no other suspect runs, or one has run for `patience`, or `stop` is requested.
    Pass(SuspectGate& gate, Duration patience, const std::stop_token& stop);
    ~Pass();
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;

    /// If no other suspect runs, records in the store that this one runs alone. Blocks.
    void claim_alone(const std::shared_ptr<MessageReader>& reader, Receipt receipt);
    bool is_alone() const;

   private:
    SuspectGate& gate_;
  };

  /// Call it before starting a handler beside a suspect, which then no longer runs alone. Blocks.
  void join() EXCLUDES(mutex_);

 private:
  struct Alone {
    const Pass* pass = nullptr;
    std::shared_ptr<MessageReader> reader;
    Receipt receipt;
  };

  Mutex mutex_;
  Condition changed_;
  std::size_t passes_ GUARDED_BY(mutex_) = 0;
  TimePoint busy_since_ GUARDED_BY(mutex_);
  Alone alone_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
