// An application's open event streams and WebSockets, and the named groups that they have joined. They belong to the
// application and not to a version, so a stream in a group outlives a redeploy and a crash. Thread-safe.
//
// No connection is called under a lock of these classes.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "server/containers/application_context.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/containers/web/open/message.hpp"
#include "server/support/mutex.hpp"
#include "server/support/throttle.hpp"

namespace reeve::resources {
class Cluster;
}

namespace reeve::containers {

/// An event stream or a WebSocket. Its functions may be called on any thread, and none blocks.
class OpenConnection {
 public:
  virtual ~OpenConnection() = default;

  /// `event` is `message.as_event()`, made once for all who get it; or else empty. Returns false if it is closed.
  virtual bool push(const PushedMessage& message, std::string_view event) = 0;
  /// An event stream has no use for the arguments.
  virtual void close(std::uint16_t code, std::string_view reason) = 0;
  virtual bool is_open() const = 0;

  /// The module holds it no more.
  virtual void last_handle_released() {}

  /// Another version serves the application from now on, or, if `accounts` is null, none does.
  virtual void move_to_accounts(const std::shared_ptr<http::Accounts>& accounts) = 0;
};

using ConnectionRef = std::shared_ptr<OpenConnection>;

class Groups : public std::enable_shared_from_this<Groups> {
 public:
  /// `cluster` is null outside a cluster.
  Groups(std::string application, resources::Cluster* cluster)
      : application_(std::move(application)), cluster_(cluster) {}

  /// The groups own a connection from add() until remove().
  void add(const ConnectionRef& connection) EXCLUDES(mutex_);
  void remove(const ConnectionRef& connection) EXCLUDES(mutex_);

  /// Throws Failure if the name is too long, or the connection is in too many groups. Does nothing after remove().
  void join(const ConnectionRef& connection, std::string_view group) EXCLUDES(mutex_);
  void leave(const ConnectionRef& connection, std::string_view group) EXCLUDES(mutex_);
  bool is_in_a_group(const ConnectionRef& connection) const EXCLUDES(mutex_);

  /// Serves REEVE_BROADCAST. The calling thread writes to every connection, so that the work counts against the
  /// application.
  void broadcast(wire::Reader fields) EXCLUDES(mutex_);

  /// The accounts of the version that serves now; null if none does.
  std::shared_ptr<http::Accounts> accounts() const EXCLUDES(mutex_);

 private:
  friend class GroupTable;

  void set_serving_version(const ApplicationContext* version) EXCLUDES(mutex_);
  void receive_from_cluster(std::string_view fields) EXCLUDES(mutex_);
  void deliver_received() EXCLUDES(mutex_);
  void deliver(std::string_view group, const PushedMessage& message) EXCLUDES(mutex_);
  void leave_locked(const ConnectionRef& connection, std::string_view group) REQUIRES(mutex_);

  const std::string application_;
  resources::Cluster* const cluster_;

  mutable Mutex mutex_;
  std::unordered_map<ConnectionRef, std::set<std::string, std::less<>>> groups_of_ GUARDED_BY(mutex_);
  std::map<std::string, std::unordered_set<ConnectionRef>, std::less<>> members_of_ GUARDED_BY(mutex_);

  // Of the version that serves now.
  std::shared_ptr<http::Accounts> accounts_ GUARDED_BY(mutex_);
  std::shared_ptr<threads::Executor> notices_ GUARDED_BY(mutex_);
  Logger log_ GUARDED_BY(mutex_);

  /// Other members' broadcasts. While it is not empty, one task delivers them, in order.
  std::deque<std::string> received_ GUARDED_BY(mutex_);
  std::size_t received_bytes_ GUARDED_BY(mutex_) = 0;
  Throttle overflow_warnings_{std::chrono::minutes(1)};
};

/// Every application's Groups.
class GroupTable {
 public:
  explicit GroupTable(resources::Cluster* cluster);
  ~GroupTable();
  GroupTable(const GroupTable&) = delete;
  GroupTable& operator=(const GroupTable&) = delete;

  std::shared_ptr<Groups> of(const std::string& application) EXCLUDES(mutex_);

  /// Says which version serves an application from now on. Null closes all of its connections.
  void set_serving_version(const std::string& application, const ApplicationContext* version) EXCLUDES(mutex_);

 private:
  std::shared_ptr<Groups> find(std::string_view application) const EXCLUDES(mutex_);

  resources::Cluster* const cluster_;
  mutable Mutex mutex_;
  std::map<std::string, std::weak_ptr<Groups>, std::less<>> groups_ GUARDED_BY(mutex_);
};

/// What a module holds for an event stream or a WebSocket.
class ConnectionHandle final : public HandleTarget {
 public:
  ConnectionHandle(ConnectionRef connection, std::shared_ptr<Groups> groups)
      : connection_(std::move(connection)), groups_(std::move(groups)) {}
  ~ConnectionHandle() override { connection_->last_handle_released(); }
  ConnectionHandle(const ConnectionHandle&) = delete;
  ConnectionHandle& operator=(const ConnectionHandle&) = delete;

  bool receive(Call& call) override;

 private:
  const ConnectionRef connection_;
  const std::shared_ptr<Groups> groups_;
};

}  // namespace reeve::containers
