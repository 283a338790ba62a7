// One connection to NATS, which is made again whenever it is lost. Thread-safe.
//
// The client library's own reconnection is turned off, because it buffers messages and sends them late. So while there
// is no connection, calls fail at once. status() never blocks. Any call that writes may wait for two seconds.
//
// All replies arrive on one subscription, which lasts as long as the connection. The library's own requests are not
// used. They need a subscription for each pull, and nats.c before 3.6.1 can crash if a reply arrives while one is
// destroyed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/resources/cluster/pending_requests.hpp"
#include "server/resources/cluster/settings.hpp"
#include "server/resources/messaging/message.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/support/thread_factory.hpp"

namespace reeve::resources {

struct LinkStatus {
  bool connected = false;
  std::string url;
  std::string reason;             ///< why it is not connected
  std::uint64_t max_payload = 0;  ///< as the last server gave it; 0 before the first
};

class NatsLink {
 public:
  /// Called on a thread of the client library, one for each subject. What it throws is logged.
  using Handler = std::function<void(const NatsMessage&)>;

  /// `on_connect` is called on the link's thread once the subjects are subscribed to.
  NatsLink(NatsSettings settings, std::string client_name, std::map<std::string, Handler> subjects,
           std::function<void()> on_connect, Logger log);
  /// Waits for the handlers that run.
  ~NatsLink();
  NatsLink(const NatsLink&) = delete;
  NatsLink& operator=(const NatsLink&) = delete;

  /// Starts connecting, and waits a short while for the outcome of the first attempt.
  void start() EXCLUDES(mutex_);

  LinkStatus status() const EXCLUDES(mutex_);

  /// What the calls below throw when there is no connection.
  MessagingError unavailable() const EXCLUDES(mutex_);

  /// Throws MessagingError if the server would not take a message this large.
  void check_size(const NatsMessage& message) const EXCLUDES(mutex_);

  /// False if it could not be written. True does not mean that it will arrive.
  bool publish(const NatsMessage& message) const EXCLUDES(mutex_);

  /// These throw MessagingError only if nothing was sent.
  NatsReply request(const NatsMessage& message, Duration timeout) const EXCLUDES(mutex_);
  /// Sends them in order without waiting in between. `timeout` is for each pause in the replies.
  std::vector<NatsReply> request_all(std::span<const NatsMessage> messages, Duration timeout) const EXCLUDES(mutex_);

 private:
  struct Connection;
  struct SubjectListener;

  void keep_connected() EXCLUDES(mutex_);
  std::shared_ptr<Connection> connect(const std::string& url, std::vector<SubjectListener>& listeners) EXCLUDES(mutex_);
  std::shared_ptr<Connection> connection() const EXCLUDES(mutex_);

  void receive_reply(const NatsMessage& reply) const EXCLUDES(mutex_);

  const NatsSettings settings_;
  const std::string client_name_;
  const std::map<std::string, Handler> subjects_;
  const std::function<void()> on_connect_;
  const Logger log_;
  mutable PendingRequests pending_;

  mutable Mutex mutex_;
  Condition changed_;
  std::shared_ptr<Connection> connection_ GUARDED_BY(mutex_);
  LinkStatus status_ GUARDED_BY(mutex_){.reason = "the first attempt has not ended"};
  bool tried_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;
  bool lost_ GUARDED_BY(mutex_) = false;
  std::size_t active_listeners_ GUARDED_BY(mutex_) = 0;  ///< subscriptions whose threads may still call a handler

  Thread thread_;
};

}  // namespace reeve::resources
