// This process as a member of a cluster. It knows the other members, and carries messages to and from them.
// Thread-safe.
//
// Each member publishes a heartbeat with its offers: short texts that say what it can do or what it reads. There is no
// consensus protocol. A member is any process whose heartbeat has arrived within the member timeout, and all state that
// members must agree on is kept in JetStream.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/cluster/nats_link.hpp"
#include "server/resources/cluster/protocol.hpp"

namespace reeve::resources {

/// Escapes `name` for use as one token of a subject, or in a stream's name. Different names give different tokens.
std::string nats_token(std::string_view name);

struct Member {
  std::string process;  ///< a random id, which changes when the server restarts
  std::string server;
  std::set<std::string> offers;
  TimePoint heard;
};

class Cluster {
 public:
  struct Handler {
    /// Called on a thread of the client library. If the sender waits for a reply, the result is that reply.
    std::function<std::string(const std::string& from, std::string_view payload)> receive;
    /// Called on the cluster's thread at each heartbeat.
    std::function<void()> on_heartbeat;
  };

  /// Succeeds even if no NATS server can be reached, and keeps trying to connect.
  Cluster(ClusterSettings settings, Logger log);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  const ClusterSettings& settings() const { return settings_; }
  const std::string& process() const { return process_; }
  const NatsLink& link() const { return link_; }

  /// Returns "reeve.CLUSTER." followed by `rest`.
  std::string subject(std::string_view rest) const;

  void add_handler(ClusterService service, Handler handler) EXCLUDES(mutex_);
  /// Waits until no call of the handler is running.
  void remove_handler(ClusterService service) EXCLUDES(mutex_);

  /// An offer stands until it has been withdrawn as often as it was made. These three do not block.
  void offer(const std::string& what) EXCLUDES(mutex_);
  void withdraw(const std::string& what) EXCLUDES(mutex_);
  /// Sorted by server name. Includes this process.
  std::vector<Member> members() const EXCLUDES(mutex_);

  /// Builds a message for the process `to`, or for all other members if `to` is empty.
  NatsMessage message_to(ClusterService service, std::string_view to, std::string_view text) const;

  /// The cluster's thread publishes the message soon, or drops it if there is no connection then. Does not block.
  void publish_later(NatsMessage message) EXCLUDES(mutex_);

 private:
  struct HandlerEntry {
    Handler handler;
    std::size_t calls = 0;
    bool open = true;
  };

  void receive(const NatsMessage& message) EXCLUDES(mutex_);
  void receive_heartbeat(const std::string& process, std::string_view text) EXCLUDES(mutex_);
  void call_handler(ClusterService service, const std::function<void(const Handler&)>& call) EXCLUDES(mutex_);
  void send_heartbeats() EXCLUDES(mutex_);
  void remove_silent_members() EXCLUDES(mutex_);
  void request_heartbeat() REQUIRES(mutex_);

  const ClusterSettings settings_;
  const std::string process_;
  const Logger log_;

  mutable Mutex mutex_;
  Condition changed_;
  std::map<ClusterService, HandlerEntry> handlers_ GUARDED_BY(mutex_);
  std::multiset<std::string> offers_ GUARDED_BY(mutex_);
  std::map<std::string, Member> others_ GUARDED_BY(mutex_);
  std::vector<NatsMessage> outbox_ GUARDED_BY(mutex_);
  bool heartbeat_requested_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;

  NatsLink link_;
  Thread thread_;
};

}  // namespace reeve::resources
