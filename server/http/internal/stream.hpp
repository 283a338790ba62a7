// The part of an Exchange that is the same for every protocol: what its owner and its event thread tell each other.
// A protocol derives from it and adds the framing.
//
// Under HTTP/1 an ordinary reply does not wake the event thread, which learns of it when the next request arrives.
//
// The mutex is held while a watcher runs, so it comes before every lock that a watcher takes. All other callbacks run
// with no lock held.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "server/http/budget.hpp"
#include "server/http/exchange.hpp"
#include "server/http/internal/server_state.hpp"
#include "server/http/internal/waker.hpp"
#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

/// What the protocol does when a stream's reply has been sent.
enum class AfterReply : std::uint8_t { next_request, close, reset, upgrade };

class Stream : public Exchange {
 public:
  // For the owner.

  ClientState client_state() const final { return client_.load(std::memory_order_relaxed); }
  void watch(ClientWatcher& watcher) final EXCLUDES(mutex_);
  std::optional<Rejection> limit_body(std::optional<std::uint64_t> most) final;
  void end_at_shutdown(std::function<void()> end) final EXCLUDES(mutex_);
  void read_body(std::shared_ptr<BodyReader> reader) final EXCLUDES(mutex_);
  void when_sent(std::size_t most_unsent, std::function<void()> ready) final EXCLUDES(mutex_);
  std::optional<Resource> charge_to(std::shared_ptr<Accounts> accounts) final;
  std::optional<Resource> taken_back() const final { return charge_.taken_back(); }
  bool mark_started() final { return charge_.start(); }
  bool reserve_reply(std::size_t size) final { return charge_.hold_bytes(Resource::unsent_replies, unsent() + size); }

  /// On any thread. Has check() called soon.
  void wake_event_thread() { waker_.wake(); }

  // For the event thread.

  /// Only while the event thread owns the exchange, or once that is finished.
  Charge& charge() { return charge_; }

  // The same holds for the next four.
  std::uint64_t body_limit() const { return body_limit_; }
  std::optional<Rejection> check_body_size() const;
  /// Whether limit_body() has refused the request, which is then counted as a bad one.
  bool has_refused_body() const { return has_refused_body_; }

  /// Holds `size` bytes of the body in the accounts. Returns the 503 if they have no room, or have taken the exchange
  /// back.
  std::optional<Rejection> hold_body(std::size_t size);

  /// Runs the Server's handler, or a reader's body_ended(), and answers 500 if that throws.
  template <typename Call>
  void call_handler(const Call& call) {
    try {
      call();
    } catch (const std::exception& error) {
      server_.log.error("{} {} failed: {}", request().method, request().path, error.what());
      reject({500, "the request could not be handled"});
    }
  }

  struct Progress {
    bool is_finished = false;
    TimePoint finished_at;
    AfterReply after_reply = AfterReply::next_request;
    std::shared_ptr<BodyReader> body_reader;  ///< set once for each call of read_body()
  };

  /// Starts an exchange, which keeps `connection` alive until it is finished. check() must follow.
  void open(std::shared_ptr<void> connection, std::uint64_t max_body_size) EXCLUDES(mutex_);

  /// Makes the callbacks that are due, and says what the owner has done since the last call.
  Progress check(bool wake_at_finish) EXCLUDES(mutex_);

  /// The watcher hears of it at the next check().
  void note_client(ClientState state);

  /// For when the connection closes. From now on the client is gone and nobody is woken. Returns whether the exchange
  /// was unfinished or had failed.
  bool detach() EXCLUDES(mutex_);

  // What a body's reader is told when the connection ends first, and when it has waited too long.
  static Rejection broken_off() { return {400, "the request breaks off"}; }
  static Rejection too_slow() { return {408, "the body came too slowly"}; }

 protected:
  /// `wake` has the event thread call check() soon. It is a Waker's function.
  Stream(ServerState& server, std::function<void()> wake) : server_(server), waker_(std::move(wake)) {}
  ~Stream() = default;

  /// The first step of finishing. Waits for a watcher that is running.
  void stop_watching() EXCLUDES(mutex_);

  /// The last step of finishing. It may destroy the stream.
  void mark_finished(AfterReply after_reply) EXCLUDES(mutex_);

  /// The body's declared length, or how much of it has been read if that is more.
  virtual std::uint64_t least_body_size() const = 0;
  virtual bool has_begun() const = 0;

  /// Logs what is wrong with the head of the owner's reply, if anything is.
  bool is_valid_reply(int status, Headers headers) const;
  static Rejection invalid_reply() { return {500, "the reply was invalid"}; }
  void log_rejection(const Rejection& rejection) const;
  void log_short_reply(std::uint64_t missing) const;

 private:
  void tell_watcher() REQUIRES(mutex_);

  ServerState& server_;
  Waker waker_;
  std::atomic<ClientState> client_{ClientState::connected};

  // These belong to the exchange's owner.
  std::uint64_t server_body_limit_ = 0;
  std::uint64_t body_limit_ = 0;
  bool has_refused_body_ = false;

  Mutex mutex_;
  std::shared_ptr<void> connection_ GUARDED_BY(mutex_);  ///< set while an exchange is unfinished
  ClientWatcher* watcher_ GUARDED_BY(mutex_) = nullptr;
  std::shared_ptr<BodyReader> body_reader_ GUARDED_BY(mutex_);
  std::function<void()> on_sent_ GUARDED_BY(mutex_);
  std::function<void()> at_shutdown_ GUARDED_BY(mutex_);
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
