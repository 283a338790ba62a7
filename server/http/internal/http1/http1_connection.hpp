// One client's connection, as its event thread sees it: read a request, hand it out, wait for the reply, go on.
//
// Only that thread uses it, but an unfinished exchange keeps it alive, so it may be destroyed anywhere once closed.
// It reads on while a request is being answered: that is how the client is watched, and it lets the
// next request announce that the last one is done. Nothing here has a timer; the shard calls tick().
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "server/http/internal/body_memory.hpp"
#include "server/http/internal/channel.hpp"
#include "server/http/internal/http1/http1_stream.hpp"
#include "server/http/internal/http1/request_reader.hpp"
#include "server/http/internal/server_state.hpp"
#include "server/http/internal/transport/socket.hpp"
#include "server/io/event_pool.hpp"

namespace reeve::http {

class Shard;

class Connection final : public std::enable_shared_from_this<Connection>, private io::Watcher {
 public:
  Connection(Shard& shard, AcceptedSocket accepted);

  void start();

  /// Applies the time-outs and the shard's present settings, and gives back memory that an idle connection holds.
  void tick(TimePoint now);

  /// Ends the connection, by a reset if a reply is still owed.
  void close();

 private:
  enum class Phase : std::uint8_t {
    reading,
    answering,  ///< from the dispatch until the reply has been sent
    lingering,  ///< discarding input: to close a socket that has some would reset it, and could lose the reply
    closed,
  };

  /// Does all that can be done now and waits for the rest.
  void advance(TimePoint now);
  void take_turn(TimePoint now);
  bool read_request(TimePoint now);
  void parse(TimePoint now);
  void dispatch(TimePoint now);
  void refuse(int status, std::string_view reason);
  void open_exchange();
  void check_channel(TimePoint now);
  void forget_request();
  void linger(TimePoint now);
  void end_tls();
  bool wants_input() const;
  void receive();
  void await_input();
  void on_ready(std::uint32_t events) override;
  /// Leaves the rest for the next pass, so that one client cannot hold up the others.
  void go_on_later();
  void resume();
  void wake();

  std::string_view unread() const { return std::string_view{input_}.substr(consumed_); }
  void mark_last_reply(TimePoint now);
  TimePoint deadline() const;
  void expire();
  void release_memory();

  Shard& shard_;  // not to be used once closed
  io::EventLoop& loop_;
  const bool is_refused_;

  Socket socket_;
  const std::unique_ptr<TlsSession> tls_;  // null for plain HTTP
  RequestReader reader_;
  BodyMemory body_memory_;
  Channel channel_;
  Http1Stream responder_;

  std::string input_;
  std::size_t consumed_ = 0;         // of input_
  std::optional<std::size_t> owed_;  // how much of what is unread came before the end of the shutdown grace
  Phase phase_ = Phase::reading;
  TimePoint since_ = Clock::now();  // where the present time-out counts from
  bool has_unsent_ = false;
  bool input_ended_ = false;
  bool goes_on_later_ = false;
};

}  // namespace reeve::http
