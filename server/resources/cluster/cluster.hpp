// This process as a member of a cluster: who else answers, and letters to and from them. Thread-safe.
//
// Each member says at every pulse that it is there and what it offers. Nothing is agreed: a member is whoever has been
// heard within the member timeout, and all state that must be shared is JetStream's.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/cluster/nats_link.hpp"

namespace reeve::resources {

/// `name` as one token of a subject, or as part of a stream's name. Different names give different tokens.
std::string nats_token(std::string_view name);

struct Member {
  std::string process;  ///< never used again, even by the same server
  std::string server;
  std::set<std::string> offers;
  TimePoint heard;
};

/// The part of a member that a letter is for.
enum class ClusterService : std::uint8_t { members, messaging, work };

class Cluster {
 public:
  struct Handler {
    /// On a thread of the client library. What it returns is the answer, if the sender waits for one.
    std::function<std::string(const std::string& from, std::string_view payload)> receive;
    /// On the cluster's thread, five times in the shorter of the two timeouts, and at least once a second.
    std::function<void()> on_heartbeat;
  };

  /// Does not fail for want of a broker.
  Cluster(ClusterSettings settings, Logger log);
  ~Cluster();
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  const ClusterSettings& settings() const { return settings_; }
  const std::string& process() const { return process_; }
  const NatsLink& link() const { return link_; }

  /// "reeve.CLUSTER.", and `rest`.
  std::string subject(std::string_view rest) const;

  void add_handler(ClusterService service, Handler handler) EXCLUDES(mutex_);
  /// Waits for the clerk's calls that run.
  void remove_handler(ClusterService service) EXCLUDES(mutex_);

  /// An offer stands until it has been withdrawn as often as it was made. These three do not block.
  void offer(const std::string& what) EXCLUDES(mutex_);
  void withdraw(const std::string& what) EXCLUDES(mutex_);
  /// By name, this one included.
  std::vector<Member> members() const EXCLUDES(mutex_);

  /// A letter for NatsLink, to one process or, if that is empty, to all the others.
  NatsMessage message_to(ClusterService service, std::string_view to, std::string_view text) const;

  /// Has it published soon, if there is a connection then. Does not block.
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
