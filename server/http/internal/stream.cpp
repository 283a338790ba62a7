#include "server/http/internal/stream.hpp"

#include <string>

#include <fmt/core.h>

#include "server/http/internal/request_head.hpp"

namespace reeve::http {

void Stream::watch(ClientWatcher& watcher) {
  const Lock lock{mutex_};
  watcher_ = &watcher;
  told_ = ClientState::connected;
}

std::optional<Rejection> Stream::limit_body(std::optional<std::uint64_t> most) {
  body_limit_ = most.value_or(server_body_limit_);
  std::optional<Rejection> rejection = check_body_size();
  has_refused_body_ = rejection.has_value();
  return rejection;
}

std::optional<Rejection> Stream::check_body_size() const {
  return least_body_size() > body_limit_ ? std::optional{body_too_large(body_limit_)} : std::nullopt;
}

std::optional<Rejection> Stream::hold_body(std::size_t size) {
  if (!taken_back() && charge_.hold_bytes(Resource::request_bodies, size)) return std::nullopt;
  const Resource lacking = taken_back().value_or(Resource::request_bodies);
  return Rejection{503, std::string{describe_lack_of(lacking)}, lacking};
}

void Stream::end_at_shutdown(std::function<void()> end) {
  if (const Lock lock{mutex_}; !server_.is_shutting_down) {
    at_shutdown_.swap(end);
    return;
  }
  end();
}

void Stream::read_body(std::shared_ptr<BodyReader> reader) {
  charge_.shrink(Resource::request_bodies, request().body.size());
  if (const Lock lock{mutex_}; !is_detached_) {
    if (!is_being_announced_) waker_.wake();
    body_reader_ = std::move(reader);
    return;
  }
  reader->body_failed(broken_off());
}

void Stream::when_sent(std::size_t most_unsent, std::function<void()> ready) {
  if (const Lock lock{mutex_}; unsent() > most_unsent && client_state() != ClientState::gone) {
    most_unsent_ = most_unsent;
    on_sent_ = std::move(ready);
    return;
  }
  ready();
}

std::optional<Resource> Stream::charge_to(std::shared_ptr<Accounts> accounts) {
  if (has_begun()) return charge_.move_started(std::move(accounts));
  // A body over the Server's limit is never in memory as a whole: it is refused, or its reader takes it in pieces.
  const bool is_to_be_held = has_unread_body() && least_body_size() <= server_body_limit_;
  return charge_.open(std::move(accounts), is_to_be_held ? least_body_size() : 0);
}

void Stream::open(std::shared_ptr<void> connection, std::uint64_t max_body_size) {
  server_body_limit_ = body_limit_ = max_body_size;
  has_refused_body_ = false;
  const Lock lock{mutex_};
  connection_ = std::move(connection);
  is_being_announced_ = true;
  wake_at_finish_ = false;
  if (client_state() != ClientState::gone) client_.store(ClientState::connected, std::memory_order_relaxed);
}

Stream::Progress Stream::check(bool wake_at_finish) {
  std::function<void()> ready;
  std::function<void()> refuse;
  std::function<void()> at_shutdown;
  Progress progress;
  {
    const Lock lock{mutex_};
    is_being_announced_ = false;
    wake_at_finish_ = wake_at_finish;
    tell_watcher();
    if (watcher_ != nullptr && taken_back()) refuse = watcher_->give_way();
    if (on_sent_ && unsent() <= most_unsent_) ready.swap(on_sent_);
    if (at_shutdown_ && (server_.is_shutting_down || !connection_)) at_shutdown.swap(at_shutdown_);
    progress = {connection_ == nullptr, finished_at_, after_reply_, std::move(body_reader_)};
  }
  if (ready) ready();
  if (refuse) refuse();
  if (at_shutdown && !progress.is_finished) at_shutdown();
  return progress;
}

void Stream::note_client(ClientState state) {
  ClientState known = client_state();
  while (known < state && !client_.compare_exchange_weak(known, state, std::memory_order_relaxed)) {
  }
}

bool Stream::detach() {
  std::function<void()> ready;
  std::shared_ptr<BodyReader> reader;
  bool owes_reply = false;
  waker_.set({});
  {
    const Lock lock{mutex_};
    owes_reply = connection_ || after_reply_ == AfterReply::reset || client_state() == ClientState::gone;
    is_detached_ = true;
    client_.store(ClientState::gone, std::memory_order_relaxed);
    tell_watcher();
    ready.swap(on_sent_);
    reader.swap(body_reader_);
  }
  if (ready) ready();
  if (reader) reader->body_failed(broken_off());
  return owes_reply;
}

void Stream::stop_watching() {
  if (has_refused_body_) ++server_.bad_requests;
  std::function<void()> destroyed_after_the_lock;
  const Lock lock{mutex_};
  watcher_ = nullptr;
  destroyed_after_the_lock.swap(at_shutdown_);
}

void Stream::mark_finished(AfterReply after_reply) {
  // If some of the reply is unsent, the event thread closes the charge when that has gone.
  const bool has_unsent = unsent() > 0;
  if (!has_unsent) charge_.close();

  std::shared_ptr<void> connection;  // released after the lock, since the mutex is a part of it
  const Lock lock{mutex_};
  finished_at_ = Clock::now();
  after_reply_ = after_reply;
  connection.swap(connection_);
  if (wake_at_finish_ || has_unsent || after_reply != AfterReply::next_request) waker_.wake();
}

bool Stream::is_valid_reply(int status, Headers headers) const {
  const auto refuse = [this](std::string_view cause) {
    server_.log.error("the reply to {} {} became a 500: {}", request().method, request().path, cause);
    return false;
  };
  if (status < 200 || status > 999) return refuse(fmt::format("its status is {}, not from 200 to 999", status));
  for (const auto& [name, value] : headers) {
    if (!is_valid_header_name(name)) return refuse(fmt::format("\"{}\" is not a header name", name));
    if (!is_valid_header_value(value)) return refuse(fmt::format("its header {} holds a control character", name));
  }
  return true;
}

void Stream::log_rejection(const Rejection& rejection) const {
  server_.log.debug("answered {} to {}: {}", rejection.status, peer().address, rejection.reason);
}

void Stream::log_short_reply(std::uint64_t missing) const {
  if (client_state() == ClientState::gone) return;
  server_.log.warn("the reply to {} {} ended {} bytes short of its Content-Length", request().method, request().path,
                   missing);
}

void Stream::tell_watcher() {
  if (watcher_ == nullptr || told_ == client_state()) return;
  told_ = client_state();
  if (watcher_->client_changed(told_) == ClientWatcher::Verdict::give_up) {
    watcher_ = nullptr;
    after_reply_ = AfterReply::close;
    connection_.reset();
  }
}

}  // namespace reeve::http
