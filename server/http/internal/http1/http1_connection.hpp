// HTTP/1.1 on one connection, as its event thread sees it: read a head, announce the stream, read the body when the
// owner asks for it, wait for the reply, and go on to the next request.
//
// Only the event thread uses it. An unfinished exchange keeps it alive, so once closed it may be destroyed on any
// thread. It goes on reading while a request is being answered. That is how it notices that the client has gone, and
// the arrival of the next request is how it usually learns that the last one is done.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/http/internal/connection.hpp"
#include "server/http/internal/http1/http1_stream.hpp"
#include "server/http/internal/http1/request_reader.hpp"
#include "server/http/internal/server_state.hpp"
#include "server/http/internal/transport/transport.hpp"
#include "server/io/event_pool.hpp"

namespace reeve::http {

class Shard;

class Http1Connection final : public Connection,
                              public std::enable_shared_from_this<Http1Connection>,
                              private io::Watcher {
 public:
  Http1Connection(Shard& shard, AcceptedSocket accepted);

  void start() override;
  void tick(TimePoint now) override;
  TimePoint idle_since() override;
  bool close_if_idle(TimePoint since) override;
  void close() override;

 private:
  enum class Phase : std::uint8_t {
    awaiting_head,
    exchanging,  ///< from the end of the head until the last byte of the reply has been sent
    lingering,   ///< discarding input: to close a socket that has some would reset it, and could lose the reply
    closed,
  };

  // What makes the connection run.
  void on_ready(std::uint32_t events) override;
  void wake();
  /// Leaves the rest for the loop's next pass, so that one client cannot hold up the others.
  void go_on_later();
  /// Does a bounded amount of what can be done now.
  void advance(TimePoint now);

  // Input.
  bool wants_input() const;
  void receive();
  void prepare_for_input();
  std::string_view unread() const { return std::string_view{input_}.substr(consumed_); }
  void consume(std::size_t size);
  void note_input_ended();

  // One exchange, in order.
  void read_head(TimePoint now);
  void announce(TimePoint now);
  void reject(const Rejection& rejection);
  void open_exchange();
  void check_exchange(TimePoint now);
  void read_body(TimePoint now);
  void fail_body(const Rejection& rejection);
  void charge_for_unsent();
  void end_exchange(const Stream::Progress& progress, TimePoint now);
  void linger(TimePoint now);
  template <typename Call>
  void call_handler(const Call& call);

  // Output.
  void flush(TimePoint now);
  void note_output(Transport::Output output);

  // Time-outs and shutdown.
  void mark_last_reply(TimePoint now);
  TimePoint deadline() const;
  void expire();
  void release_memory();

  Shard& shard_;  ///< not to be used once closed
  io::EventLoop& loop_;
  const bool is_refused_;

  Transport transport_;
  RequestReader reader_;
  Http1Stream stream_;
  std::shared_ptr<BodyReader> body_reader_;  ///< set while the body is being read

  std::string input_;
  std::size_t consumed_ = 0;  ///< of input_
  std::optional<std::size_t>
      unread_within_grace_;  ///< how much of what is unread came before the end of the shutdown grace

  Phase phase_ = Phase::awaiting_head;
  TimePoint since_ = Clock::now();  ///< where the present time-out counts from, except the write time-out
  bool is_counted_ = false;         ///< this exchange has been counted as a request, or as a bad one
  bool is_finished_ = false;        ///< the exchange is, but some of its reply is unsent
  bool has_served_ = false;
  bool input_ended_ = false;
  bool goes_on_later_ = false;
};

}  // namespace reeve::http
