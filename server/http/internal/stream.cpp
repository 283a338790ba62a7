#include "server/http/internal/stream.hpp"

#include <algorithm>

namespace reeve::http {

void Stream::watch(ClientWatcher& watcher) {
  const Lock lock{mutex_};
  watcher_ = &watcher;
  told_ = ClientState::connected;
}

void Stream::read_body(std::shared_ptr<BodyReader> reader) {
  if (const Lock lock{mutex_}; !is_detached_) {
    if (!is_being_announced_) wake();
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
  const std::uint64_t size = has_unread_body() ? declared_length(request().headers).value_or(0) : 0;
  return charge_.open(std::move(accounts), size);
}

void Stream::open(std::shared_ptr<void> connection) {
  const Lock lock{mutex_};
  connection_ = std::move(connection);
  is_being_announced_ = true;
  wake_at_finish_ = false;
  if (client_state() != ClientState::gone) client_.store(ClientState::connected, std::memory_order_relaxed);
}

Stream::Progress Stream::check(bool wake_at_finish) {
  std::function<void()> ready;
  std::function<void()> refuse;
  Progress progress;
  {
    const Lock lock{mutex_};
    is_being_announced_ = false;
    wake_at_finish_ = wake_at_finish;
    tell_watcher();
    if (watcher_ != nullptr && taken_back()) refuse = watcher_->give_way();
    if (on_sent_ && unsent() <= most_unsent_) ready.swap(on_sent_);
    progress = {connection_ == nullptr, finished_at_, after_reply_, std::move(body_reader_)};
  }
  if (ready) ready();
  if (refuse) refuse();
  return progress;
}

void Stream::note_client(ClientState state) {
  const Lock lock{mutex_};
  client_.store(std::max(state, client_state()), std::memory_order_relaxed);
}

bool Stream::detach() {
  std::function<void()> ready;
  std::shared_ptr<BodyReader> reader;
  bool owes_reply = false;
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
  const Lock lock{mutex_};
  watcher_ = nullptr;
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
  if (wake_at_finish_ || has_unsent || after_reply != AfterReply::next_request) wake();
}

void Stream::wake_event_thread() {
  const Lock lock{mutex_};
  wake();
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

void Stream::wake() {
  if (!is_detached_) wake_();
}

}  // namespace reeve::http
