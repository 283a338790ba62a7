// What connections have in common, whichever protocol they speak: the transport, its place in a shard, and what makes
// it run. Only its event thread uses it, except where a function says otherwise.
//
// A connection begins as HTTP/1. It changes its protocol by handing its transport over to another Connection.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "server/http/internal/server_state.hpp"
#include "server/http/internal/transport/transport.hpp"
#include "server/io/event_pool.hpp"
#include "server/support/clock.hpp"

namespace reeve::http {

class Shard;

class Connection : public std::enable_shared_from_this<Connection>, private io::Watcher {
 public:
  /// What a connection passes on to the one that takes over from it.
  struct Parts {
    io::EventLoop& loop;
    std::shared_ptr<ServerState> server;
    std::shared_ptr<Transport> transport;
    bool is_refused = false;  ///< it came past the limit on connections, and is only told so
  };

  virtual ~Connection() = default;

  /// `shard` must already hold it.
  void start(Shard& shard);

  /// Applies the time-outs and the shard's present settings. A connection has no timer of its own.
  virtual void tick(TimePoint now) = 0;

  /// If no application is charged for it, the time since which that is so. It is then between requests, has sent only a
  /// part of a head, has been refused, or is being closed. Otherwise `never`.
  virtual TimePoint idle_since() = 0;

  /// Reads what has just arrived, and closes the connection if it has still been idle since `since`. Returns whether it
  /// is closed now.
  bool close_if_idle(TimePoint since);

  /// Ends the connection, by a reset if a reply is still owed, and removes it from its shard.
  void close();

  /// A client that is told of the end has so long to close its side.
  static constexpr Duration linger_time = std::chrono::seconds(5);

 protected:
  /// A new connection does not count as idle for so long, since its client is probably about to send.
  static constexpr Duration time_for_first_request = std::chrono::milliseconds(50);

  /// On any thread.
  explicit Connection(Parts parts) : parts_(std::move(parts)) {}

  // On any thread.
  const Parts& parts() const { return parts_; }
  Transport& transport() const { return *parts_.transport; }
  ServerState& server() const { return *parts_.server; }
  /// Has advance() called soon. Only while the connection is open, which a Waker can ensure.
  void wake();

  /// False once it has been closed or handed over. Its shard must then not be used.
  bool is_open() const { return state_ == State::open; }
  Shard& shard() const { return *shard_; }

  /// Calls proceed(), and closes the connection if that runs out of memory.
  void advance(TimePoint now);
  /// Leaves the rest for the loop's next pass, so that one client cannot hold up the others.
  void go_on_later();
  /// Acts on what the transport has said of a send or a flush.
  void note_output(Transport::Output output);

  /// Reads once. Closes the connection if it is broken.
  void receive();
  std::string_view unread() const { return std::string_view{input_}.substr(consumed_); }
  void consume(std::size_t size) { consumed_ += size; }
  bool has_input_ended() const { return has_input_ended_; }
  /// The last step of proceed(). It has the next read made, or else notices a client that has gone.
  void prepare_for_input(bool wants_input);
  void release_input_memory();

  /// When the client will have fallen too far behind in taking what is unsent.
  TimePoint write_deadline() const;
  /// When a connection that has been idle since `since` is closed for the sake of a shutdown.
  TimePoint end_of_grace(TimePoint since) const;

  /// Gives `next` this connection's place in the shard and its unread input, and starts it.
  void hand_over(const std::shared_ptr<Connection>& next);
  /// Ends the output, and hands over to a connection that discards input for a while. To close a socket that has input
  /// would reset it, and could lose the last reply. Only when nothing is unsent.
  void linger();

 private:
  enum class State : std::uint8_t { not_started, open, handed_over, closed };

  virtual void started() {}
  /// Does a bounded amount of what can be done now.
  virtual void proceed(TimePoint now) = 0;
  /// Called once, when the connection is closed or handed over. Returns whether the client is still owed something.
  virtual bool stopped() = 0;

  void on_ready(std::uint32_t events) override;

  const Parts parts_;
  Shard* shard_ = nullptr;
  std::string input_;
  std::size_t consumed_ = 0;  ///< of input_
  State state_ = State::not_started;
  bool has_input_ended_ = false;
  bool is_broken_ = false;  ///< a send has failed
  bool goes_on_later_ = false;
};

}  // namespace reeve::http
