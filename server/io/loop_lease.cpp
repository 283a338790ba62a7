#include "server/io/loop_lease.hpp"

#include "server/io/event_pool.hpp"

namespace reeve::io {
namespace {

/// Setting the timer costs as much as a request, so it is not done at every pass.
constexpr Duration between_renewals = LoopLease::term / 4;

}  // namespace

void LoopLease::begin() {
  const Lock lock{mutex_};
  holder_ = Place::away;
  is_over() ? end_now() : renew(Clock::now());
  moved_.notify_all();
}

void LoopLease::run_pass() {
  const Lock lock{mutex_};
  while (holder_ == Place::not_begun) moved_.wait(mutex_);
  if (is_over()) return;
  if (loop_.is_stopped_) {
    end_now();
    return;
  }
  holder_ = Place::in_pass;
  mutex_.unlock();
  loop_.run_pass();
  mutex_.lock();
  holder_ = Place::away;

  if (is_over()) {
    moved_.notify_all();
  } else if (const TimePoint now = Clock::now(); now - renewed_at_ > between_renewals) {
    renew(now);
  }
}

void LoopLease::release() {
  const Lock lock{mutex_};
  if (!is_over()) end_now();
}

bool LoopLease::await_end() {
  loop_.lease_timer_.take_expiry();
  const Lock lock{mutex_};
  const bool was_left_alone = !is_over_.exchange(true) && holder_ == Place::away;
  if (holder_ == Place::in_pass) loop_.poller_.interrupt();
  while (holder_ == Place::in_pass) moved_.wait(mutex_);
  return was_left_alone;
}

void LoopLease::renew(TimePoint now) {
  renewed_at_ = now;
  loop_.lease_timer_.set(now + term);
}

void LoopLease::end_now() {
  is_over_ = true;
  loop_.lease_timer_.set(TimePoint{});
}

}  // namespace reeve::io
