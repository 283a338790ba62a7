#include "server/resources/messaging/expiry_sweep.hpp"

#include <chrono>
#include <exception>
#include <utility>

#include "server/threads/submit_function.hpp"

namespace reeve::resources {
namespace {

constexpr std::chrono::seconds sweep_interval{1};

}  // namespace

ExpirySweep::ExpirySweep(std::shared_ptr<MessageStore> store, io::AlarmClock& alarms,
                         std::shared_ptr<threads::Executor> executor, Logger log)
    : store_(std::move(store)), alarms_(alarms), executor_(std::move(executor)), log_(std::move(log)) {
  alarm_.set(alarms_.now() + sweep_interval);
}

void ExpirySweep::ring() {
  alarm_.set(alarms_.now() + sweep_interval);
  if (is_running_->exchange(true)) return;
  const auto sweep = [store = store_, log = log_, is_running = is_running_] {
    try {
      store->expire();
    } catch (const std::exception& error) {
      // Senders and consumers report a failing store, and the next sweep tries again.
      log.debug("expired messages could not be removed: {}", error.what());
    }
    *is_running = false;
  };
  threads::submit_function(executor_, log_, "removing expired messages", sweep,
                           [is_running = is_running_](threads::Refusal) { *is_running = false; });
}

}  // namespace reeve::resources
