// The state behind a Consumer, which its tasks share. Thread-safe.
//
// While it holds its mutex, it only asks the reader what is available and sets the alarm. It calls executors, the
// store's I/O and the settings' functions with the mutex released.
#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "server/io/alarm.hpp"
#include "server/resources/messaging/consumer.hpp"
#include "server/resources/messaging/delivery_scope.hpp"
#include "server/resources/messaging/message_store.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class ConsumerEngine : public std::enable_shared_from_this<ConsumerEngine> {
 public:
  /// `settings.destination` is the name that the store knows.
  ConsumerEngine(ConsumerSettings settings, std::shared_ptr<SuspectGate> suspects, io::AlarmClock& alarms, Logger log);

  void start(MessageStore& store) EXCLUDES(mutex_);
  /// Submits tasks for the available messages at once, even if it was pausing after a refusal.
  void submit_now() EXCLUDES(mutex_);
  void set_paused(bool paused) EXCLUDES(mutex_);
  void stop() EXCLUDES(mutex_);
  void note_crash(const CrashReport& crash) EXCLUDES(mutex_);
  bool wait(TimePoint deadline) EXCLUDES(mutex_);

  /// False once it has stopped and its handlers have returned.
  bool is_active() const EXCLUDES(mutex_);
  ConsumerStatus status() const EXCLUDES(mutex_);

 private:
  class DeliveryTask;
  using Handler = std::function<void(const Message&)>;

  static constexpr Duration first_retry = std::chrono::milliseconds{5};
  static constexpr Duration longest_retry = std::chrono::milliseconds{500};

  void submit_tasks() EXCLUDES(mutex_);
  std::shared_ptr<DeliveryTask> next_task(const std::shared_ptr<threads::Executor>& executor) EXCLUDES(mutex_);
  void withdraw(DeliveryTask& task) EXCLUDES(mutex_);
  void run(DeliveryTask& task) EXCLUDES(mutex_);
  void consume(const DeliveryTask& task, const std::shared_ptr<MessageReader>& reader, const Handler& handler)
      EXCLUDES(mutex_);
  void end_task(DeliveryTask& task, std::optional<threads::Refusal> refusal) EXCLUDES(mutex_);
  void hold_back(std::string reason) REQUIRES(mutex_);
  /// Returns null, for next_task().
  std::nullptr_t note_hold(std::string_view limit) REQUIRES(mutex_);
  void end_call() REQUIRES(mutex_);

  // The first two of these throw what the store throws.
  void deliver_ordinary(DeliveryScope& scope, MessageReader& reader, const Handler& handler, const Delivery& delivery)
      EXCLUDES(mutex_);
  void deliver_suspect(DeliveryScope& scope, const std::shared_ptr<MessageReader>& reader, const Handler& handler,
                       const Delivery& delivery) EXCLUDES(mutex_);
  /// `pass` is null unless the message is a suspect. Returns nothing if the handler returned.
  std::optional<DeliveryFailure> handle(DeliveryScope& scope, const Handler& handler, const Message& message,
                                        const SuspectGate::Pass* pass) EXCLUDES(mutex_);
  void settle(MessageReader& reader, const Delivery& delivery, const std::optional<DeliveryFailure>& failure)
      EXCLUDES(mutex_);
  bool is_backing_off() const REQUIRES(mutex_) { return backoff_until_ && alarms_.now() < *backoff_until_; }
  bool can_deliver() const REQUIRES(mutex_) { return reader_ && !crash_; }
  /// While this is true, the consumer takes no messages.
  bool is_retrying_suspects() const REQUIRES(mutex_) { return suspects_ != 0 && alarms_.now() < suspects_until_; }

  io::AlarmClock& alarms_;
  const Logger log_;
  const std::shared_ptr<SuspectGate> suspect_gate_;
  std::stop_source stop_;  ///< ends the waits for the gate

  mutable Mutex mutex_;
  Condition calls_ended_;
  // These three are null once stopped.
  std::shared_ptr<const Handler> handler_ GUARDED_BY(mutex_);
  std::shared_ptr<MessageReader> reader_ GUARDED_BY(mutex_);
  std::unique_ptr<io::Alarm> alarm_ GUARDED_BY(mutex_);

  std::list<std::shared_ptr<DeliveryTask>> tasks_
      GUARDED_BY(mutex_);                       ///< from before submit() until their slots are free
  std::size_t running_ GUARDED_BY(mutex_) = 0;  ///< tasks that are taking, handling or settling a message
  std::size_t taking_ GUARDED_BY(mutex_) = 0;
  std::size_t active_calls_ GUARDED_BY(mutex_) = 0;  ///< threads that may be in a function of the settings
  std::uint64_t last_pass_ GUARDED_BY(mutex_) = 0;
  std::uint64_t limit_pass_ GUARDED_BY(mutex_) = 0;  ///< the call of submit_tasks() that last set the limit
  bool holding_back_ GUARDED_BY(mutex_) = false;
  Duration retry_ GUARDED_BY(mutex_) = first_retry;
  std::optional<TimePoint> backoff_until_ GUARDED_BY(mutex_);  ///< see Redelivery::consumer_backoff
  ConsumerStatus status_ GUARDED_BY(mutex_);
  ConsumerHold last_hold_ GUARDED_BY(mutex_){"no-consumer", wall_now()};

  Condition ordinary_ended_;
  std::size_t ordinary_ GUARDED_BY(mutex_) = 0;  ///< deliveries in flight that are not suspects
  std::size_t suspects_ GUARDED_BY(mutex_) = 0;  ///< those that are, whether they wait for the gate or run
  TimePoint suspects_until_ GUARDED_BY(mutex_);
  std::optional<CrashReport> crash_ GUARDED_BY(mutex_);

  const ConsumerSettings settings_;  ///< declared last, because handler_ is moved out of it first
};

}  // namespace reeve::resources
