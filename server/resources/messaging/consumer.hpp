// Feeds a destination's messages to a handler, each as one task. It serves message-driven beans and listener
// containers alike. Thread-safe.
//
// A task is bound to its message only when it starts, on the worker. So no message waits behind a busy consumer, a
// refused or withdrawn task costs no delivery, and order holds whenever one runs at a time, whoever set that limit.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "server/resources/messaging/message.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

struct ConsumerSettings {
  std::string destination;   ///< a name or JNDI name
  std::string subscription;  ///< on a topic, consumers that give the same one share its messages
  bool durable = false;      ///< on a topic, whether the subscription collects messages while it has no consumer
  std::string label;         ///< for operators, such as "shop/Mailer"

  // These two are called on any thread, event threads included, with no lock held. They must not block or throw.
  std::function<std::shared_ptr<threads::Executor>()> executor;
  std::function<std::size_t()> limit;  ///< of handlers at once

  std::size_t prefetch = 10;    ///< of tasks that wait in the executor; 0 for no bound but the limit
  Duration redelivery_delay{};  ///< where the destination sets none
  bool start_paused = false;

  /// Runs on a worker. Throwing has the message redelivered.
  std::function<void(const Message&)> handler;
};

struct ConsumerStatus {
  std::string label;
  std::size_t consuming = 0;  ///< handlers that run now
  std::size_t waiting = 0;    ///< tasks that wait in the executor
  std::size_t limit = 0;
  bool paused = false;
  std::string held_back;  ///< why the last task was refused or failed, until one succeeds
  std::uint64_t handled = 0;
  std::uint64_t failed = 0;
};

class ConsumerEngine;

class Consumer {
 public:
  explicit Consumer(std::shared_ptr<ConsumerEngine> engine) : engine_(std::move(engine)) {}
  Consumer(Consumer&& other) noexcept = default;
  Consumer& operator=(Consumer other) noexcept;
  /// Stops, and does not wait.
  ~Consumer();

  /// To be called when the limit or the executor has changed.
  void poke();

  /// Running handlers go on.
  void pause();
  void resume();

  /// Takes no more messages and withdraws the tasks that wait. Does not block.
  void stop();

  /// After stop(). True once no handler runs, the handler is destroyed, and no function of the settings will be called.
  bool wait(TimePoint deadline = never);

  /// Whether it has been stopped, and wait() would return at once.
  bool has_ended() const;

  ConsumerStatus status() const;

 private:
  std::shared_ptr<ConsumerEngine> engine_;
};

}  // namespace reeve::resources
