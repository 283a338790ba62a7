// A module's own source of messages, feeding one message-driven bean. Thread-safe.
//
// It runs as daemon work, and is started again after a pause if it throws. Its deliveries block while the bean is full.
#pragma once

#include <memory>

#include "server/containers/messaging/message_driven_bean.hpp"

namespace reeve::containers {

class Adapter final : public HandleTarget, public std::enable_shared_from_this<Adapter> {
 public:
  Adapter(const Registration& registration, MessageDrivenBean& bean) : registration_(registration), bean_(bean) {}

  void start();

  /// Call it after the application has begun to refuse calls, or its limits have changed.
  void wake() EXCLUDES(mutex_);

  bool receive(Call& call) override;

 private:
  class Delivery;

  void run() EXCLUDES(mutex_);
  Gate::Pass reserve() EXCLUDES(mutex_);
  void release() EXCLUDES(mutex_);
  void pause(Duration span) EXCLUDES(mutex_);

  const Registration& registration_;
  MessageDrivenBean& bean_;

  Mutex mutex_;
  Condition changed_;
  std::size_t in_flight_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::containers
