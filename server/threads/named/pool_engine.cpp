#include "server/threads/named/pool_engine.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace reeve::threads {
namespace {

std::shared_ptr<ThreadFactory> or_default_factory(std::shared_ptr<ThreadFactory> factory, const std::string& pool,
                                                  const Logger& log) {
  return factory ? std::move(factory) : std::make_shared<ThreadFactory>(default_factory_settings(pool), log);
}

}  // namespace

PoolEngine::PoolEngine(Workers& workers, std::string name, const NamedPoolSettings& settings,
                       std::shared_ptr<ThreadFactory> factory, Logger log)
    : workers_(workers),
      name_(std::move(name)),
      log_(std::move(log)),
      policy_(settings),
      factory_(or_default_factory(std::move(factory), name_, log_)),
      totals_{.settings = settings} {}

void PoolEngine::configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory) {
  factory = or_default_factory(std::move(factory), name_, log_);
  Wakeup wakeup;
  const Lock lock{mutex_};
  policy_ = PoolPolicy{settings};
  totals_.settings = settings;
  if (factory->settings() != factory_->settings()) {
    factory_ = std::move(factory);
    ++generation_;
  }
  wake_all();
  wakeup.worker = settle();
}

void PoolEngine::wind_down() {
  const Lock lock{mutex_};
  winding_down_ = true;
  wake_all();
}

NamedPoolStatus PoolEngine::status() const {
  const Lock lock{mutex_};
  NamedPoolStatus status = totals_;
  status.current_thread_count = threads_;
  status.active_count = busy_;
  status.queue_size = load().backlog();
  status.blocked_count = door_.size();
  return status;
}

PoolWhy PoolEngine::why() const {
  const Lock lock{mutex_};
  PoolWhy why{.limit = policy_.limit(load()), .policy = policy_};
  for (const PoolExecutor* lane : lanes_) {
    if (lane->counters_.executing + lane->counters_.pending == 0) continue;
    // Two versions of an application each have a lane.
    auto holder = std::ranges::find(why.holders, lane->application(), &PoolWhy::Holder::application);
    if (holder == why.holders.end()) holder = why.holders.insert(holder, {.application = lane->application()});
    holder->executing += lane->counters_.executing;
    holder->pending += lane->counters_.pending;
  }
  std::ranges::sort(why.holders, std::greater{}, &PoolWhy::Holder::executing);
  return why;
}

void PoolEngine::add(PoolExecutor& lane) {
  const Lock lock{mutex_};
  lanes_.push_back(&lane);
}

void PoolEngine::remove(PoolExecutor& lane) {
  const Lock lock{mutex_};
  std::erase(lanes_, &lane);
}

void PoolEngine::set_hand_off(PoolExecutor& lane, std::shared_ptr<Executor> hand_off) {
  const Lock lock{mutex_};
  lane.hand_off_.swap(hand_off);  // the old one, perhaps a lane, is destroyed after the lock
}

ExecutorCounters PoolEngine::counters(const PoolExecutor& lane) const {
  const Lock lock{mutex_};
  return lane.counters_;
}

}  // namespace reeve::threads
