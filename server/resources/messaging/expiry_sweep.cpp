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
  if (state_->is_running.exchange(true)) return;
  const auto sweep = [store = store_, log = log_, state = state_] {
    try {
      store->expire();
      state->is_failing = false;
    } catch (const std::exception& error) {
      if (!std::exchange(state->is_failing, true))
        log.warn("expired messages cannot be removed, and that is tried again each second: {}", error.what());
    }
    state->is_running = false;
  };
  threads::submit_function(executor_, log_, "removing expired messages", sweep,
                           [state = state_](threads::Refusal) { state->is_running = false; });
}

}  // namespace reeve::resources
