#include "server/threads/self_tuning/countdown.hpp"

#include <algorithm>

namespace reeve::threads {

Countdown::Countdown(std::span<Job* const> jobs, WaitFor mode)
    : jobs_(jobs), remaining_(mode == WaitFor::all ? jobs.size() : std::min<std::size_t>(jobs.size(), 1)) {
  for (Job* job : jobs_) {
    const Lock lock{job->mutex_};
    if (job->ended()) {
      count_one();
    } else {
      job->countdowns_.push_back(this);
    }
  }
}

Countdown::~Countdown() {
  for (Job* job : jobs_) {
    const Lock lock{job->mutex_};
    std::erase(job->countdowns_, this);
  }
}

bool Countdown::is_done() const {
  const Lock lock{mutex_};
  return remaining_ == 0;
}

void Countdown::sleep(TimePoint deadline) {
  const Lock lock{mutex_};
  while (remaining_ > 0 && !interrupted_ && changed_.wait(mutex_, deadline)) {
  }
  interrupted_ = false;
}

void Countdown::interrupt() {
  const Lock lock{mutex_};
  interrupted_ = true;
  changed_.notify_one();
}

void Countdown::count_one() {
  const Lock lock{mutex_};
  if (remaining_ == 0) return;
  --remaining_;
  if (remaining_ == 0) changed_.notify_one();
}

}  // namespace reeve::threads
