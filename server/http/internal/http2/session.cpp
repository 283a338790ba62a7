#include "server/http/internal/http2/session.hpp"

#include <array>
#include <limits>
#include <new>

namespace reeve::http {
namespace {

/// Each stream's own window bounds what is held, so the connection's only has to stay out of the way.
constexpr std::int32_t connection_window = 16 << 20;

/// nghttp2's other errors mean that the stream has closed, or that there is nothing to do.
void check_memory(int outcome) {
  if (outcome == NGHTTP2_ERR_NOMEM) throw std::bad_alloc{};
}

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// nghttp2 copies the text, and puts the name in lower case.
nghttp2_nv field_of(const Header& header) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(header.name), bytes(header.value), header.name.size(), header.value.size(), NGHTTP2_NV_FLAG_NONE};
}

bool is_request_head(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

bool ends_stream(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

/// No exception may pass through nghttp2.
template <typename Call>
int tell(void* events, const Call& call) noexcept {
  try {
    call(*static_cast<SessionEvents*>(events));
    return 0;
  } catch (const std::bad_alloc&) {
    return NGHTTP2_ERR_CALLBACK_FAILURE;
  }
}

int on_begin_headers(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* events) {
  if (!is_request_head(*frame)) return 0;
  return tell(events, [&](SessionEvents& to) { to.head_began(frame->hd.stream_id); });
}

int on_header(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name, std::size_t name_size,
              const std::uint8_t* value, std::size_t value_size, std::uint8_t /*flags*/, void* events) {
  if (!is_request_head(*frame)) return 0;  // trailers are dropped
  return tell(events,
              [&](SessionEvents& to) { to.field_arrived(text_of(name, name_size), text_of(value, value_size)); });
}

int on_data(nghttp2_session* session, std::uint8_t /*flags*/, StreamId id, const std::uint8_t* data, std::size_t size,
            void* events) {
  return tell(events, [&](SessionEvents& to) {
    check_memory(nghttp2_session_consume_connection(session, size));
    to.data_arrived(id, text_of(data, size));
  });
}

int on_frame_received(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* events) {
  return tell(events, [&](SessionEvents& to) {
    if (is_request_head(*frame)) to.head_ended(frame->hd.stream_id);
    if (ends_stream(*frame)) to.request_ended(frame->hd.stream_id);
  });
}

int on_frame_sent(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* events) {
  if (!ends_stream(*frame)) return 0;
  return tell(events, [&](SessionEvents& to) { to.reply_ended(frame->hd.stream_id); });
}

int on_stream_close(nghttp2_session* /*session*/, StreamId id, std::uint32_t /*code*/, void* events) {
  return tell(events, [&](SessionEvents& to) { to.stream_closed(id); });
}

ssize_t on_data_wanted(nghttp2_session* /*session*/, StreamId id, std::uint8_t* into, std::size_t room,
                       std::uint32_t* flags, nghttp2_data_source* /*source*/, void* events) {
  Outbox::Taken taken;
  const int outcome =
      tell(events, [&](SessionEvents& to) { taken = to.data_wanted(id, {reinterpret_cast<char*>(into), room}); });
  if (outcome != 0) return outcome;
  if (taken.behind == Outbox::State::ended) {
    *flags |= NGHTTP2_DATA_FLAG_EOF;
  } else if (taken.size == 0) {
    // This failure is of the one stream, which nghttp2 then resets.
    return taken.behind == Outbox::State::aborted ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : NGHTTP2_ERR_DEFERRED;
  }
  return static_cast<ssize_t>(taken.size);
}

auto make_callbacks() {
  nghttp2_session_callbacks* callbacks = nullptr;
  check_memory(nghttp2_session_callbacks_new(&callbacks));
  nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, &on_begin_headers);
  nghttp2_session_callbacks_set_on_header_callback(callbacks, &on_header);
  nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, &on_data);
  nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, &on_frame_received);
  nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, &on_frame_sent);
  nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, &on_stream_close);
  return std::unique_ptr<nghttp2_session_callbacks, void (*)(nghttp2_session_callbacks*)>{
      callbacks, &nghttp2_session_callbacks_del};
}

auto make_options(const Limits& limits) {
  constexpr std::size_t frame_size = 16384;
  constexpr std::size_t spare_frames = 8;  // so that a head which is somewhat too large still gets its 431
  nghttp2_option* options = nullptr;
  check_memory(nghttp2_option_new(&options));
  nghttp2_option_set_no_auto_window_update(options, 1);
  nghttp2_option_set_no_closed_streams(options, 1);
  nghttp2_option_set_max_continuations(options, limits.max_header_size / frame_size + spare_frames);
  nghttp2_option_set_max_send_header_block_length(options, std::numeric_limits<std::int32_t>::max());
  return std::unique_ptr<nghttp2_option, void (*)(nghttp2_option*)>{options, &nghttp2_option_del};
}

}  // namespace

Session::Session(SessionEvents& events, const Limits& limits) {
  nghttp2_session* session = nullptr;
  check_memory(nghttp2_session_server_new2(&session, make_callbacks().get(), &events, make_options(limits).get()));
  session_.reset(session);
  const std::array<nghttp2_settings_entry, 2> settings{
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, static_cast<std::uint32_t>(limits.max_streams)},
       {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}}};
  check_memory(nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings.data(), settings.size()));
  set_window(0, connection_window);
}

bool Session::receive(std::string_view input) {
  return nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(input.data()), input.size()) >=
         0;
}

std::optional<std::string_view> Session::next_output() {
  const std::uint8_t* bytes = nullptr;
  const ssize_t size = nghttp2_session_mem_send(session_.get(), &bytes);
  if (size < 0) return std::nullopt;
  return text_of(bytes, static_cast<std::size_t>(size));
}

bool Session::has_output() const { return nghttp2_session_want_write(session_.get()) != 0; }

std::size_t Session::queued_frames() const { return nghttp2_session_get_outbound_queue_size(session_.get()); }

bool Session::is_over() const { return nghttp2_session_want_read(session_.get()) == 0 && !has_output(); }

void Session::send_continue(StreamId id) {
  const nghttp2_nv status = field_of({":status", "100"});
  check_memory(nghttp2_submit_headers(session_.get(), NGHTTP2_FLAG_NONE, id, nullptr, &status, 1, nullptr));
}

void Session::send_head(StreamId id, const FieldList& head, bool has_body) {
  fields_.clear();
  head.for_each([this](const Header& header) { fields_.push_back(field_of(header)); });
  const nghttp2_data_provider body{.read_callback = &on_data_wanted};
  check_memory(nghttp2_submit_response(session_.get(), id, fields_.data(), fields_.size(), has_body ? &body : nullptr));
}

void Session::interleave(StreamId id) {
  const nghttp2_extpri incremental{.urgency = NGHTTP2_EXTPRI_DEFAULT_URGENCY, .inc = 1};
  check_memory(nghttp2_session_change_extpri_stream_priority(session_.get(), id, &incremental, 1));
}

void Session::resume(StreamId id) { check_memory(nghttp2_session_resume_data(session_.get(), id)); }

void Session::reset(StreamId id, nghttp2_error_code code) {
  check_memory(nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, code));
}

void Session::consume(StreamId id, std::size_t size) {
  check_memory(nghttp2_session_consume_stream(session_.get(), id, size));
}

void Session::set_window(StreamId id, std::size_t size) {
  check_memory(
      nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, id, static_cast<std::int32_t>(size)));
}

void Session::announce_shutdown() { check_memory(nghttp2_submit_shutdown_notice(session_.get())); }

void Session::go_away(nghttp2_error_code code) {
  const StreamId last = nghttp2_session_get_last_proc_stream_id(session_.get());
  check_memory(nghttp2_submit_goaway(session_.get(), NGHTTP2_FLAG_NONE, last, code, nullptr, 0));
}

}  // namespace reeve::http
