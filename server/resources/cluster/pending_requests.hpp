// Matches the replies that arrive on a link's one inbox with the requests that wait for them. Thread-safe.
//
// A reply normally has the subject that its request asked for, which ends in a number. A pulled message is the
// exception: it keeps its own subject, and says only which JetStream consumer it comes from. But all pulls from one
// consumer are interchangeable, so each reply to a pull goes to the pull from that consumer that has waited longest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/resources/cluster/nats_message.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

/// The subject of a pull, which is followed by STREAM.CONSUMER.
inline constexpr std::string_view pull_subject_prefix = "$JS.API.CONSUMER.MSG.NEXT.";

struct NatsReply {
  enum class Kind : std::uint8_t { silence, nobody_listens, answer };

  Kind kind = Kind::silence;  ///< after silence, the request may or may not have arrived
  NatsMessage message;

  bool is_answer() const { return kind == Kind::answer; }
};

class PendingRequests {
 public:
  /// Requests that one thread sends together.
  class Batch {
   public:
    Batch(PendingRequests& pending, std::span<const NatsMessage> requests);
    ~Batch();
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;

    std::string reply_subject(std::size_t request) const { return pending_.inbox_ + keys_.at(request); }

    /// Call it once. Waits for `count` replies, but no longer than `timeout` for each. Returns one for each request.
    std::vector<NatsReply> wait(std::size_t count, Duration timeout);

   private:
    friend class PendingRequests;

    void withdraw();

    PendingRequests& pending_;
    std::vector<std::string> keys_;
    // Guarded by the mutex of pending_.
    std::vector<NatsReply> replies_;
    std::size_t received_ = 0;
    bool is_cancelled_ = false;
    Condition changed_;
  };

  PendingRequests();

  /// The subject to subscribe to.
  std::string wildcard() const { return inbox_ + ">"; }

  /// Returns false if no request waits for the reply any longer.
  bool deliver(const NatsMessage& reply) EXCLUDES(mutex_);

  /// Ends every wait, because the connection is lost.
  void cancel_all() EXCLUDES(mutex_);

 private:
  struct Waiting {
    Batch* batch;
    std::size_t request;
  };

  const std::string inbox_;

  Mutex mutex_;
  std::multimap<std::string, Waiting> waiting_ GUARDED_BY(mutex_);  ///< by the end of the reply subject; oldest first
  std::uint64_t last_number_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::resources
