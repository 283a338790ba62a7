// Carries remote work between members. Thread-safe.
//
// The sender sends an order, and the receiver accepts or refuses it. Before the receiver starts accepted work, it asks
// the sender for permission. The sender gives that only if it has not given up on the receiver. So work runs at most
// once, an unanswered order can safely go to another member, and work that never asked is known not to have run.
//
// Outcomes and releases are sent again at each heartbeat until the other side has confirmed them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/resources/cluster/cluster.hpp"
#include "server/resources/cluster/work_order.hpp"

namespace reeve::resources {

class WorkExchange {
 public:
  /// Called on any thread, and must not block. `ended` comes once, and `started` may be late or missing.
  struct Listener {
    std::function<void()> started;
    std::function<void(const WorkOutcome&)> ended;
  };

  struct Placement : WorkAdmission {
    /// Set if the work was accepted. It releases the work, and tells the listener at once that it has ended. Does not
    /// block.
    std::function<void()> abandon;
  };

  explicit WorkExchange(std::shared_ptr<Cluster> cluster);
  /// Every receiver must have been closed, and its work must have ended.
  ~WorkExchange();
  WorkExchange(const WorkExchange&) = delete;
  WorkExchange& operator=(const WorkExchange&) = delete;

  const Cluster& cluster() const { return *cluster_; }

  /// An application's orders go to the receiver that it opened last. Neither call blocks. After close(), the receiver
  /// is not called again.
  void open(WorkReceiver& receiver, const std::string& application, const std::vector<std::string>& kinds);
  void close(WorkReceiver& receiver);

  /// "APPLICATION/KIND" for each that the member runs.
  static std::vector<std::string> kinds_of(const Member& member);
  static bool runs(const Member& member, const WorkOrder& order);

  /// Throws MessagingError if the order is too large to travel.
  void check_size(const WorkOrder& order) const;

  /// Sends the order to another member, and waits for its reply. The listener is called only if the work is accepted.
  Placement place(const Member& member, const WorkOrder& order, bool only_if_idle, Listener listener);

 private:
  using MessageKind = protocol::WorkMessage::Kind;
  using Key = std::pair<std::string, std::uint64_t>;  ///< the sender's process, and the id that it gave the work

  struct OpenReceiver {
    WorkReceiver* receiver;
    std::string application;
    std::vector<std::string> offers;
  };

  struct SentWork {
    std::string process;
    std::string server;
    Listener listener;
    bool started = false;
    bool released = false;
  };

  struct AcceptedWork {
    TimePoint since;
    std::function<void()> release;
    std::optional<NatsMessage> outcome;  ///< kept until the sender confirms it
  };

  NatsMessage message_to(const std::string& to, MessageKind kind, std::uint64_t work_id,
                         std::string_view rest = {}) const;
  NatsMessage order_message(const std::string& to, std::uint64_t work_id, const WorkOrder& order,
                            bool only_if_idle) const;
  std::string receive(const std::string& from, std::string_view text);
  void on_heartbeat();

  // For work that this member has sent.
  bool allow_start(std::uint64_t work_id) EXCLUDES(mutex_);
  void release(std::uint64_t work_id) EXCLUDES(mutex_);
  void end(std::uint64_t work_id, WorkOutcome outcome) EXCLUDES(mutex_);

  // For work that this member has accepted.
  std::string receive_order(const Key& key, std::string_view text) EXCLUDES(mutex_, receivers_mutex_);
  WorkProgress progress_of(const Key& key);
  NatsMessage record_outcome(const Key& key, const WorkOutcome& outcome) EXCLUDES(mutex_);
  void release_accepted(const Key& key, bool forget) EXCLUDES(mutex_);

  const std::shared_ptr<Cluster> cluster_;
  std::atomic<std::uint64_t> last_work_id_{0};

  Mutex receivers_mutex_;  ///< held while a receiver is called; taken before mutex_
  std::vector<OpenReceiver> receivers_ GUARDED_BY(receivers_mutex_);

  Mutex mutex_;
  std::map<std::uint64_t, SentWork> sent_ GUARDED_BY(mutex_);
  std::map<Key, AcceptedWork> accepted_ GUARDED_BY(mutex_);
};

}  // namespace reeve::resources
