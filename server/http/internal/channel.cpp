#include "server/http/internal/channel.hpp"

#include <algorithm>
#include <new>
#include <utility>

namespace reeve::http {
namespace {

/// False if memory has run out.
bool append_pieces(const Pieces& pieces, std::size_t skip, std::string& out) {
  try {
    for (const std::string_view piece : pieces) {
      const std::size_t skipped = std::min(skip, piece.size());
      out += piece.substr(skipped);
      skip -= skipped;
    }
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

void Channel::watch(ClientWatcher& watcher) {
  const Lock lock{mutex_};
  watcher_ = &watcher;
  told_ = ClientState::connected;
}

void Channel::send(const Pieces& pieces) noexcept {
  const Lock lock{mutex_};
  deliver(pieces);
}

bool Channel::await_room(std::size_t bound) {
  const Lock lock{mutex_};
  // The event thread keeps the write time-out, and ends this wait by dropping the client.
  while (unsent_.size() - flushed_ > bound) room_.wait(mutex_);
  return client_state() != ClientState::gone;
}

void Channel::finish(const Pieces& pieces, AfterReply sequel) noexcept {
  std::shared_ptr<void> holder;  // outlives the lock
  const Lock lock{mutex_};
  watcher_ = nullptr;
  deliver(pieces);
  if (unsent_.empty()) moved_at_ = Clock::now();
  sequel_ = sequel;
  holder = std::move(holder_);
  if (wake_at_finish_ || sequel != AfterReply::next_request) wake();
}

void Channel::send_tls_output() {
  const std::string records = tls_->take_output();
  if (records.empty()) return;
  const Lock lock{mutex_};
  transmit({records});
}

void Channel::deliver(const Pieces& pieces) {
  if (tls_ == nullptr) {
    transmit(pieces);
    return;
  }
  std::string records;
  mutex_.unlock();
  const bool is_sealed = tls_->encrypt(pieces, records);
  mutex_.lock();
  if (is_sealed) {
    transmit({records});
  } else {
    lose_client();
    wake();
  }
}

void Channel::transmit(const Pieces& pieces) {
  if (client_state() == ClientState::gone) return;
  bool is_kept = false;
  if (unsent_.empty()) {
    std::string rest;
    mutex_.unlock();
    const std::optional<std::size_t> sent = socket_.send(pieces);
    is_kept = sent && append_pieces(pieces, *sent, rest);
    mutex_.lock();
    if (is_kept && !rest.empty() && client_state() != ClientState::gone) {
      unsent_ = std::move(rest);
      moved_at_ = Clock::now();
      wake();
    }
  } else {
    if (flushed_ >= unsent_.size() / 2) unsent_.erase(0, std::exchange(flushed_, 0));
    is_kept = append_pieces(pieces, 0, unsent_);
  }
  if (!is_kept) {
    lose_client();
    wake();
  }
}

void Channel::open(std::shared_ptr<void> holder) {
  const Lock lock{mutex_};
  holder_ = std::move(holder);
  wake_at_finish_ = false;
}

Channel::Progress Channel::progress(bool wake_at_finish) {
  const Lock lock{mutex_};
  if (!unsent_.empty()) flush();
  tell_watcher();
  wake_at_finish_ = wake_at_finish;
  return {.finished = holder_ == nullptr, .has_unsent = !unsent_.empty(), .sequel = sequel_, .moved_at = moved_at_};
}

void Channel::flush() {
  const std::optional<std::size_t> sent = socket_.send({std::string_view{unsent_}.substr(flushed_)});
  if (!sent) {
    lose_client();
  } else if (*sent > 0) {
    moved_at_ = Clock::now();
    flushed_ += *sent;
    if (flushed_ == unsent_.size()) {
      std::string{}.swap(unsent_);
      flushed_ = 0;
    }
    room_.notify_one();
  }
}

void Channel::tell_watcher() {
  if (watcher_ == nullptr || told_ == client_state()) return;
  told_ = client_state();
  if (watcher_->client_changed(told_) == ClientWatcher::Verdict::give_up) {
    watcher_ = nullptr;
    sequel_ = AfterReply::close;
    holder_.reset();
  }
}

void Channel::note_input_ended() {
  const Lock lock{mutex_};
  if (client_state() == ClientState::connected) client_.store(ClientState::input_ended, std::memory_order_relaxed);
}

bool Channel::detach() {
  const Lock lock{mutex_};
  const bool owes_reply =
      holder_ || !unsent_.empty() || sequel_ == AfterReply::reset || client_state() == ClientState::gone;
  detached_ = true;
  lose_client();
  tell_watcher();
  return owes_reply;
}

void Channel::lose_client() {
  client_.store(ClientState::gone, std::memory_order_relaxed);
  std::string{}.swap(unsent_);
  flushed_ = 0;
  room_.notify_one();
}

void Channel::wake() {
  if (!detached_) wake_();
}

}  // namespace reeve::http
