// The messages that this member has in flight, and what became of them until JetStream has confirmed it. Thread-safe.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "server/resources/cluster/stream_mirror.hpp"

namespace reeve::resources {

class Settlements {
 public:
  struct Held {
    std::string receipt;
    std::string place;
  };

  struct Decision {
    std::string receipt;
    std::optional<Duration> redeliver_after;  ///< else it is removed
    std::shared_ptr<StreamMirror> error_destination;
    NatsMessage dead_letter;  ///< stored in the error destination first
    TimePoint made = Clock::now();
  };

  explicit Settlements(const Cluster& cluster) : cluster_(cluster), jetstream_(cluster) {}

  std::int64_t hold(Held held) EXCLUDES(holding_mutex_);
  /// Empty if it is not held.
  std::optional<Held> let_go(std::int64_t number) EXCLUDES(holding_mutex_);
  /// Tells JetStream that all that is held is still being handled.
  void keep_all() EXCLUDES(holding_mutex_);

  /// Blocks. If it throws MessagingError, retry() has the decision.
  void record(Decision decision) EXCLUDES(mutex_);
  void retry() EXCLUDES(mutex_);

 private:
  void carry_out(Decision& decision) const;

  const Cluster& cluster_;
  const JetStream jetstream_;

  Mutex holding_mutex_;  ///< held while keep_all() writes: after a rejection, its word would replace the delay
  std::map<std::int64_t, Held> held_ GUARDED_BY(holding_mutex_);
  std::int64_t last_ GUARDED_BY(holding_mutex_) = 0;

  Mutex mutex_;
  std::vector<Decision> unrecorded_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
