// One HTTP/2 reply on its way from the exchange's owner, who fills it, to the event thread, which frames it.
// Thread-safe. No other lock is taken under its mutex.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "server/http/internal/http2/field_list.hpp"
#include "server/http/internal/transport/block_queue.hpp"
#include "server/support/mutex.hpp"

namespace reeve::http {

class Outbox {
 public:
  enum class State : std::uint8_t {
    no_head,
    open,     ///< the head is there, and more of the body may come
    ended,    ///< the whole reply has been put in
    aborted,  ///< the head is there, but the body will never be whole
  };

  /// The owner fills it before the first put(), and the event thread reads it afterwards.
  FieldList& head() { return head_; }

  /// Adds a piece of the body. Returns whether there was nothing to send before, so that the event thread must be told.
  bool put(std::string_view piece, State state) EXCLUDES(mutex_);

  State state() const { return state_.load(std::memory_order_acquire); }
  std::size_t size() const { return size_.load(std::memory_order_acquire); }

  struct Taken {
    std::size_t size = 0;
    State behind = State::open;  ///< `open` unless these were the last bytes
  };
  Taken take(std::span<char> into) EXCLUDES(mutex_);

  /// Drops the body, and all that is put in later.
  void discard() EXCLUDES(mutex_);

  /// For another reply. Only when the last one has been sent whole, and its owner has finished.
  void clear();

 private:
  FieldList head_;
  std::atomic<State> state_{State::no_head};  ///< written under the mutex
  std::atomic<std::size_t> size_{0};          ///< the same

  Mutex mutex_;
  BlockQueue body_ GUARDED_BY(mutex_);
  bool is_discarded_ GUARDED_BY(mutex_) = false;
};

}  // namespace reeve::http
