// HTTP/2 on one connection. Only its event thread uses it, except for wake_stream(). An unfinished exchange keeps it
// alive, so once closed it may be destroyed on any thread.
//
// Each time it runs, it reads once, serves the streams for which something has changed, and writes all their frames
// together. The owners of its exchanges share one wake-up: only the first to finish after a run posts one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "server/http/internal/connection.hpp"
#include "server/http/internal/http2/session.hpp"
#include "server/http/internal/http2/stream_driver.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

class Http2Connection final : public Connection, private SessionEvents {
 public:
  /// What a client of HTTP/2 sends first.
  static constexpr std::string_view preface = NGHTTP2_CLIENT_MAGIC;

  Http2Connection(Parts parts, const Limits& limits);

  void tick(TimePoint now) override;
  TimePoint idle_since() override;

 private:
  void started() override;
  void proceed(TimePoint now) override;
  bool stopped() override;

  void head_began(StreamId id) override;
  void field_arrived(std::string_view name, std::string_view value) override;
  void head_ended(StreamId id) override;
  void data_arrived(StreamId id, std::string_view piece) override;
  void request_ended(StreamId id) override;
  Outbox::Taken data_wanted(StreamId id, std::span<char> into) override;
  void reply_ended(StreamId id) override;
  void stream_closed(StreamId id) override;

  /// On any thread.
  void wake_stream(StreamId id) EXCLUDES(mutex_);

  /// Null if the stream was refused, or is done.
  StreamDriver* find(StreamId id) const;
  /// As find(), and has the stream served.
  StreamDriver* mark_due(StreamId id);

  bool wants_input() const;
  void read_frames();
  void serve_due_streams() EXCLUDES(mutex_);
  void write_frames();
  void limit_unsent_refusals();
  void count_reset();
  void go_away(nghttp2_error_code code);

  Session session_;
  const std::size_t max_streams_;
  boost::unordered_flat_map<StreamId, std::unique_ptr<StreamDriver>> streams_;
  std::vector<std::unique_ptr<StreamDriver>> spare_drivers_;  ///< until the next tick
  StreamDriver* reading_head_ = nullptr;                      ///< null if that head is being ignored
  std::vector<StreamId> due_;

  TimePoint now_ = Clock::now();  ///< of the present run
  TimePoint last_stream_ended_ = now_ + time_for_first_request;
  TimePoint resets_forgiven_at_;  ///< each reset puts it off; the client has sent too many when it is too far ahead
  TimePoint shutdown_announced_ = never;
  bool is_going_away_ = false;
  bool may_hold_refusals_ = false;

  Mutex mutex_;  ///< no other lock is taken under it
  std::vector<StreamId> woken_ GUARDED_BY(mutex_);
};

}  // namespace reeve::http
