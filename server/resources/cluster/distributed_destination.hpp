// One distributed destination. It remembers what this member last read from JetStream, so that available() and status()
// need no I/O. Thread-safe.
//
// A call blocks only if its comment says so. Readers' callbacks are called with the mutex released.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "server/resources/cluster/jetstream.hpp"
#include "server/resources/messaging/message_store.hpp"

namespace reeve::resources {

class DistributedDestination {
 public:
  using ChangeCallback = std::shared_ptr<const std::function<void()>>;

  DistributedDestination(Cluster& cluster, const DestinationSettings& settings, Logger log);

  const StreamAddress& address() const { return address_; }

  /// Null while it is not configured.
  std::shared_ptr<const DestinationSettings> settings() const EXCLUDES(mutex_);
  void configure(std::shared_ptr<const DestinationSettings> settings) EXCLUDES(mutex_);

  /// Blocks. Creates what is missing in JetStream, removes subscriptions that have ended, and reads the backlog.
  /// A failure shows in status().
  void refresh() EXCLUDES(mutex_, structure_mutex_);
  /// Blocks. Like refresh(), but while the stream is empty and unchanged it makes only one request a second.
  void poll() EXCLUDES(mutex_, structure_mutex_);
  // These three block, and throw MessagingError.
  void ensure_stream() EXCLUDES(mutex_, structure_mutex_);
  void set_paused(bool paused) EXCLUDES(mutex_, structure_mutex_);
  bool unsubscribe(const std::string& subscription) EXCLUDES(mutex_, structure_mutex_);

  /// These take effect in JetStream at the next refresh().
  void add_reader(const std::string& subscription, bool durable, const ChangeCallback& reader) EXCLUDES(mutex_);
  void remove_reader(const std::string& subscription, const ChangeCallback& reader) EXCLUDES(mutex_);

  /// Notes that `messages` more will be ready after `delay`, in one subscription or, without one, in all.
  void note_available(const std::optional<std::string>& subscription, std::uint64_t messages, Duration delay)
      EXCLUDES(mutex_);

  Availability available(const std::string& subscription) const EXCLUDES(mutex_);
  /// Blocks, and throws MessagingError. Call note_settled() for each message that it returns.
  std::optional<PulledMessage> pull(const std::string& subscription) EXCLUDES(mutex_);
  void note_settled(const std::string& subscription) EXCLUDES(mutex_);

  void count(std::uint64_t DestinationStatus::* counter, std::uint64_t more = 1) EXCLUDES(mutex_);
  DestinationStatus status() const EXCLUDES(mutex_);

  Mutex quota_mutex;  ///< held from checking the quota until the messages are stored

 private:
  /// A queue, or a subscription that this member reads or has just stopped reading.
  struct LocalSubscription {
    bool durable = false;
    bool reachable = false;
    bool abandoned = false;  ///< a refresh has begun since its last reader went
    std::vector<ChangeCallback> readers;
    std::uint64_t ready = 0;      ///< an estimate of what can be pulled, which each pull corrects
    std::uint64_t arrivals = 0;   ///< counts raises of `ready`, so that a pull can tell whether one overtook it
    std::uint64_t in_flight = 0;  ///< on this member
  };

  /// What a refresh found when there were no messages.
  struct Idle {
    StreamInfo stream;
    std::uint64_t changes = 0;  ///< changes_ when that refresh began
    TimePoint next_poll;
  };

  std::optional<Idle> still_idle() const EXCLUDES(mutex_);
  bool is_read_by_a_member(const std::string& subscription) const;
  StreamInfo sync_stream() REQUIRES(structure_mutex_) EXCLUDES(mutex_);
  std::vector<ConsumerInfo> sync_consumers() REQUIRES(structure_mutex_) EXCLUDES(mutex_);
  bool has_ended(const ConsumerInfo& info, bool was_read_here) REQUIRES(structure_mutex_);
  /// `changes` is changes_ from before JetStream was asked.
  void update_status(const StreamInfo& stream, const std::vector<ConsumerInfo>& consumers, std::uint64_t changes)
      EXCLUDES(mutex_);
  void forget_removed_delays(const ConsumerInfo& info) REQUIRES(mutex_);
  void end_due_delays() REQUIRES(mutex_);
  void notify_readers() EXCLUDES(mutex_);
  std::string offer_for(const std::string& subscription) const;
  bool can_pull(const LocalSubscription& local) const REQUIRES(mutex_);

  Cluster& cluster_;
  const JetStream jetstream_;
  const StreamAddress address_;
  const Logger log_;

  Mutex structure_mutex_;  ///< held across the I/O that changes streams and consumers; taken before mutex_
  // The settings in JetStream are updated only once. Otherwise members with different configurations would keep
  // overwriting each other.
  bool stream_checked_ GUARDED_BY(structure_mutex_) = false;
  std::set<std::string> consumers_checked_ GUARDED_BY(structure_mutex_);
  std::map<std::string, TimePoint> unread_since_ GUARDED_BY(structure_mutex_);

  mutable Mutex mutex_;
  std::shared_ptr<const DestinationSettings> settings_ GUARDED_BY(mutex_);
  bool exists_ GUARDED_BY(mutex_) = false;
  std::map<std::string, LocalSubscription> subscriptions_ GUARDED_BY(mutex_);
  std::multimap<TimePoint, std::string> delayed_ GUARDED_BY(mutex_);  ///< with the subscription of each
  DestinationStatus status_ GUARDED_BY(mutex_);
  std::uint64_t changes_ GUARDED_BY(mutex_) = 0;  ///< counts the events that call for a full refresh
  std::optional<Idle> idle_ GUARDED_BY(mutex_);
  bool is_paused_at_startup_ GUARDED_BY(mutex_);  ///< on this member alone
};

}  // namespace reeve::resources
