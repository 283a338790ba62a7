// Has a store remove its expired messages once a second, so that they leave a queue that nobody reads. Thread-safe.
#pragma once

#include <atomic>
#include <memory>

#include "server/io/alarm.hpp"
#include "server/resources/messaging/message_store.hpp"
#include "server/support/log.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

class ExpirySweep {
 public:
  /// It sweeps on `executor` until it is destroyed. A sweep that has begun may end after that.
  ExpirySweep(std::shared_ptr<MessageStore> store, io::AlarmClock& alarms, std::shared_ptr<threads::Executor> executor,
              Logger log);

 private:
  struct State {
    std::atomic<bool> is_running{false};
    bool is_failing = false;  ///< used only by the sweep that is running
  };

  void ring();

  const std::shared_ptr<MessageStore> store_;
  io::AlarmClock& alarms_;
  const std::shared_ptr<threads::Executor> executor_;
  const Logger log_;
  const std::shared_ptr<State> state_ = std::make_shared<State>();
  io::Alarm alarm_{alarms_, [this] { ring(); }};
};

}  // namespace reeve::resources
