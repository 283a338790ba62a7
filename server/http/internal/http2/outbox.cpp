#include "server/http/internal/http2/outbox.hpp"

#include <utility>

namespace reeve::http {

bool Outbox::put(std::string_view piece, State state) {
  BlockQueue blocks;
  blocks.append(piece);
  const Lock lock{mutex_};
  const bool was_empty = body_.empty();
  if (!is_discarded_) body_.splice(blocks);
  size_.store(body_.size(), std::memory_order_release);
  state_.store(state, std::memory_order_release);
  return was_empty;
}

Outbox::Taken Outbox::take(std::span<char> into) {
  const Lock lock{mutex_};
  std::size_t size = 0;
  while (size < into.size() && !body_.empty()) {
    const std::size_t copied = body_.front().copy(into.data() + size, into.size() - size);
    body_.consume(copied);
    size += copied;
  }
  size_.store(body_.size(), std::memory_order_release);
  return {size, body_.empty() && !is_discarded_ ? state() : State::open};
}

void Outbox::discard() {
  BlockQueue freed_after_the_lock;
  const Lock lock{mutex_};
  std::swap(body_, freed_after_the_lock);
  size_.store(0, std::memory_order_release);
  is_discarded_ = true;
}

void Outbox::clear() {
  head_.clear();
  state_.store(State::no_head, std::memory_order_relaxed);
}

}  // namespace reeve::http
