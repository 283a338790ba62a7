// The part of an Exchange that is the same for every protocol: what its owner and its event thread tell each other.
// A protocol derives from it and adds the framing.
//
// An ordinary reply does not wake the event thread, which learns of it when the next request arrives.
//
// The mutex is held while a watcher runs, so it comes before every lock that a watcher takes. All other callbacks run
// with no lock held.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "server/http/budget.hpp"
#include "server/http/exchange.hpp"
#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

/// What the protocol does when a stream's reply has been sent.
enum class AfterReply : std::uint8_t { next_request, close, reset };

class Stream : public Exchange {
 public:
  // For the owner.

  ClientState client_state() const final { return client_.load(std::memory_order_relaxed); }
  void watch(ClientWatcher& watcher) final EXCLUDES(mutex_);
  void read_body(std::shared_ptr<BodyReader> reader) final EXCLUDES(mutex_);
  void when_sent(std::size_t most_unsent, std::function<void()> ready) final EXCLUDES(mutex_);
  std::optional<Resource> charge_to(std::shared_ptr<Accounts> accounts) final;
  std::optional<Resource> taken_back() const final { return charge_.taken_back(); }
  bool mark_started() final { return charge_.start(); }
  bool reserve_reply(std::size_t size) final { return charge_.hold_bytes(Resource::unsent_replies, unsent() + size); }

  // For the event thread.

  /// Only while the event thread owns the exchange, or once that is finished.
  Charge& charge() { return charge_; }

  struct Progress {
    bool is_finished = false;
    TimePoint finished_at;
    AfterReply after_reply = AfterReply::next_request;
    std::shared_ptr<BodyReader> body_reader;  ///< set once for each call of read_body()
  };

  /// Starts an exchange, which keeps `connection` alive until it is finished. check() must follow.
  void open(std::shared_ptr<void> connection) EXCLUDES(mutex_);

  /// Makes the callbacks that are due, and says what the owner has done since the last call.
  Progress check(bool wake_at_finish) EXCLUDES(mutex_);

  /// The watcher hears of it at the next check().
  void note_client(ClientState state) EXCLUDES(mutex_);

  /// For when the connection closes. From now on the client is gone and nobody is woken. Returns whether the exchange
  /// was unfinished or had failed.
  bool detach() EXCLUDES(mutex_);

  /// What a body's reader is told when the connection ends first.
  static Rejection broken_off() { return {400, "the request breaks off"}; }

 protected:
  /// `wake` has the event thread call check() soon. It is called on any thread, under the mutex.
  explicit Stream(std::function<void()> wake) : wake_(std::move(wake)) {}
  ~Stream() = default;

  /// The first step of finishing. Waits for a watcher that is running.
  void stop_watching() EXCLUDES(mutex_);

  /// The last step of finishing. It may destroy the stream.
  void mark_finished(AfterReply after_reply) EXCLUDES(mutex_);

  void wake_event_thread() EXCLUDES(mutex_);

 private:
  void tell_watcher() REQUIRES(mutex_);
  void wake() REQUIRES(mutex_);

  const std::function<void()> wake_;
  std::atomic<ClientState> client_{ClientState::connected};  ///< written under the mutex

  Mutex mutex_;
  std::shared_ptr<void> connection_ GUARDED_BY(mutex_);  ///< set while an exchange is unfinished
  ClientWatcher* watcher_ GUARDED_BY(mutex_) = nullptr;
  std::shared_ptr<BodyReader> body_reader_ GUARDED_BY(mutex_);
  std::function<void()> on_sent_ GUARDED_BY(mutex_);
  std::size_t most_unsent_ GUARDED_BY(mutex_) = 0;  ///< at which on_sent_ is due
  TimePoint finished_at_ GUARDED_BY(mutex_);
  ClientState told_ GUARDED_BY(mutex_) = ClientState::connected;  ///< what the watcher last heard
  AfterReply after_reply_ GUARDED_BY(mutex_) = AfterReply::next_request;
  bool is_being_announced_ GUARDED_BY(mutex_) = false;  ///< between open() and the first check()
  bool wake_at_finish_ GUARDED_BY(mutex_) = false;
  bool is_detached_ GUARDED_BY(mutex_) = false;

  /// Last, so that it leaves its accounts before the members that its callback uses are destroyed.
  Charge charge_{[this] { wake_event_thread(); }};
};

}  // namespace reeve::http
