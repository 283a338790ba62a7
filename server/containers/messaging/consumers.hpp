// One application's consumers of queues and topics: its message-driven beans and listeners. Thread-safe.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modules/host/crash.hpp"
#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/resources/messaging/consumer.hpp"

namespace reeve::containers {

/// How many messages a consumer handles at once if its work manager has no maximum.
inline constexpr std::size_t default_consumer_limit = 16;

/// How many messages may be handled at once, and the setting that says so.
struct ConsumerLimit {
  std::size_t count = 0;
  std::string_view cause;
};

ConsumerLimit consumer_limit(const Binding& binding, std::size_t instances);

/// Converts the error to the form in which a module receives it.
Failure failure_for(const resources::MessagingError& error);

struct ConsumerReport {
  std::string destination;
  std::string work_manager;
  std::string_view limited_by;
  resources::ConsumerStatus status;
};

class Consumers {
 public:
  static constexpr std::size_t any_number = std::numeric_limits<std::size_t>::max();

  explicit Consumers(ApplicationContext& context) : context_(context) {}

  /// Fills in the settings' executor, limit and tracer. Throws Failure.
  std::shared_ptr<resources::Consumer> attach(resources::ConsumerSettings settings, const Binding& binding,
                                              std::size_t instances = any_number) EXCLUDES(mutex_);

  /// Consumers are paused until this is first called with false.
  void set_paused(bool paused) EXCLUDES(mutex_);
  void follow_bindings() const EXCLUDES(mutex_);

  /// Takes no more messages. Does not block.
  void stop() EXCLUDES(mutex_);

  /// For an isolated application whose process has ended. Call it before the running handlers fail.
  void note_crash(const std::optional<host::Crash>& crash) EXCLUDES(mutex_);

  /// After stop(): waits for the handlers that run. False at the deadline.
  bool wait(TimePoint deadline) const EXCLUDES(mutex_);

  std::vector<ConsumerReport> report() const EXCLUDES(mutex_);

 private:
  struct Attached {
    std::shared_ptr<resources::Consumer> consumer;
    std::string destination;
    const Binding* binding;
    std::size_t instances;
  };

  std::vector<Attached> attached() const EXCLUDES(mutex_);

  ApplicationContext& context_;
  const std::shared_ptr<resources::SuspectGate> suspects_ = std::make_shared<resources::SuspectGate>();

  mutable Mutex mutex_;
  std::vector<Attached> attached_ GUARDED_BY(mutex_);
  bool paused_ GUARDED_BY(mutex_) = true;
  bool stopped_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::containers
