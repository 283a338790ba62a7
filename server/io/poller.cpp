#include "server/io/poller.hpp"

#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "server/support/errors.hpp"

namespace reeve::io {
namespace {

UniqueFd opened(int fd, const char* attempt) {
  if (fd < 0) throw_errno(attempt);
  return UniqueFd{fd};
}

void add_to_epoll(const UniqueFd& epoll, int fd, std::uint32_t events, Watcher* watcher) {
  epoll_event interest{.events = events | EPOLLET, .data = {.ptr = watcher}};
  if (::epoll_ctl(epoll.get(), EPOLL_CTL_ADD, fd, &interest) != 0) throw_errno("cannot watch a descriptor");
}

}  // namespace

Poller::Poller()
    : epoll_(opened(::epoll_create1(EPOLL_CLOEXEC), "cannot make an epoll set")),
      interrupt_fd_(opened(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")) {
  add_to_epoll(epoll_, interrupt_fd_.get(), EPOLLIN, nullptr);  // each write is a new edge, so it need never be read
}

void Poller::watch(int fd, std::uint32_t events, Watcher& watcher) { add_to_epoll(epoll_, fd, events, &watcher); }

void Poller::forget(int fd, const Watcher& watcher) {
  ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  for (epoll_event& event : undispatched_) {
    if (event.data.ptr == &watcher) event.data.ptr = nullptr;
  }
}

void Poller::poll(bool may_sleep) {
  const int count = ::epoll_wait(epoll_.get(), found_.data(), static_cast<int>(found_.size()), may_sleep ? -1 : 0);
  undispatched_ = std::span{found_}.first(std::max(count, 0));
}

bool Poller::dispatch_next() {
  if (undispatched_.empty()) return false;
  const epoll_event event = undispatched_.front();
  undispatched_ = undispatched_.subspan(1);
  if (event.data.ptr != nullptr) static_cast<Watcher*>(event.data.ptr)->on_ready(event.events);
  return true;
}

void Poller::interrupt() const { ::eventfd_write(interrupt_fd_.get(), 1); }

TimerFd::TimerFd(int flags)
    : fd_(opened(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | flags), "cannot make a timer")) {}

void TimerFd::set(TimePoint time) const {
  itimerspec once{};
  if (time != never) once.it_value = to_timespec(std::max(time.time_since_epoch(), Duration{1}));  // zero unsets
  ::timerfd_settime(fd(), TFD_TIMER_ABSTIME, &once, nullptr);
}

bool TimerFd::take_expiry() const {
  std::uint64_t expiries = 0;
  while (::read(fd(), &expiries, sizeof expiries) < 0 && errno == EINTR) {
  }
  return expiries > 0;
}

PollerTimer::PollerTimer(Poller& poller, std::function<void()> on_expiry)
    : poller_(poller), on_expiry_(std::move(on_expiry)), timer_(TFD_NONBLOCK) {
  poller.watch(timer_.fd(), EPOLLIN, *this);
}

void PollerTimer::on_ready(std::uint32_t /*events*/) {
  if (timer_.take_expiry()) on_expiry_();
}

}  // namespace reeve::io
