// Feeds a destination's messages to a handler, one task for each message. Message-driven beans and listeners both use
// it. Thread-safe.
//
// A task takes its message from the store only when it starts on a worker. That has three results. No message waits
// behind a busy consumer. A task that is refused or withdrawn does not count as a delivery. And messages stay in order
// whenever only one task runs at a time, whichever setting causes that.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "server/resources/messaging/crash_blame.hpp"
#include "server/resources/messaging/message.hpp"
#include "server/resources/messaging/suspect_gate.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

struct ConsumerSettings {
  std::string destination;   ///< a name or JNDI name
  std::string subscription;  ///< on a topic, consumers that give the same one share its messages
  bool durable = false;      ///< on a topic, whether the subscription collects messages while it has no consumer
  std::string label;         ///< for operators, such as "shop/Mailer"

  // These are called on any thread, event threads included, with no lock held. They must not block or throw.
  std::function<std::shared_ptr<threads::Executor>()> executor;
  std::function<std::size_t()> limit;             ///< the most handlers that may run at once
  std::function<std::string_view()> limit_cause;  ///< the setting that gives `limit`, as a literal. Only for traces

  std::size_t prefetch = 10;    ///< the most tasks that may wait in the executor; 0 leaves only `limit`
  Duration redelivery_delay{};  ///< used if the destination sets none
  bool start_paused = false;

  std::string application;
  tracing::Tracer* tracer = nullptr;
  /// Set only if the handler runs in a process of the application's own, whose consumers all share it.
  std::shared_ptr<SuspectGate> isolated_suspects;
  /// How long a suspect of one crash waits to run alone, and may then run alone.
  Duration suspect_patience = std::chrono::seconds{10};

  /// Runs on a worker. If it throws, the message is redelivered.
  std::function<void(const Message&)> handler;
};

struct ConsumerStatus {
  std::string label;
  std::size_t consuming = 0;  ///< handlers that run now
  std::size_t waiting = 0;    ///< tasks that wait in the executor
  std::size_t limit = 0;
  bool paused = false;
  bool is_retrying_suspects = false;
  bool is_backing_off = false;  ///< it waits before it retries a message that keeps failing
  std::string held_back;        ///< why the last task was refused or failed, until one succeeds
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
  void settings_changed();

  /// Handlers that are already running are not interrupted.
  void pause();
  void resume();

  /// Takes no more messages and withdraws the tasks that wait. Does not block.
  void stop();

  /// For a consumer whose process has ended. Call it before the running handlers fail, so that their failures are
  /// judged by `crash`. It takes no more messages, but keeps its subscription alive for its successor until stop().
  void note_crash(const CrashReport& crash);

  /// Call it after stop(). Returns true once no handler runs, the handler has been destroyed, and no function of the
  /// settings will be called again. Returns false at the deadline.
  bool wait(TimePoint deadline = never);

  /// Whether it has been stopped, and wait() would return at once.
  bool has_ended() const;

  ConsumerStatus status() const;

 private:
  std::shared_ptr<ConsumerEngine> engine_;
};

}  // namespace reeve::resources
