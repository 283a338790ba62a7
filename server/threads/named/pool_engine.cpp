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
      queue_(name_),
      factory_(or_default_factory(std::move(factory), name_, log_)),
      totals_{.settings = settings} {
  queue_.set_limits(policy_);
}

void PoolEngine::configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory) {
  factory = or_default_factory(std::move(factory), name_, log_);
  Wakeup wakeup;
  const Lock lock{mutex_};
  policy_ = PoolPolicy{settings};
  queue_.set_limits(policy_);
  totals_.settings = settings;
  if (factory->settings() != factory_->settings()) {
    factory_ = std::move(factory);
    ++generation_;
  }
  wake_all();
  wakeup.worker = dispatch();
}

void PoolEngine::wind_down() {
  const Lock lock{mutex_};
  winding_down_ = true;
  wake_all();
}

NamedPoolStatus PoolEngine::status() const {
  const Lock lock{mutex_};
  NamedPoolStatus status = totals_;
  status.current_thread_count = threads_ + orphans_;
  status.active_count = busy_ + orphans_;
  status.queue_size = load().backlog();
  status.blocked_count = queue_.count_blocked();
  return status;
}

std::vector<accounts::Statement> PoolEngine::statements() const {
  const Lock lock{mutex_};
  return queue_.statements();
}

PoolWhy PoolEngine::why(const PoolExecutor* asking) const {
  const Lock lock{mutex_};
  const PoolAllowance allowance = asking != nullptr ? queue_.allowance(*asking->client_) : PoolAllowance{};
  PoolWhy why{.limit = policy_.limit(load(), allowance), .policy = policy_};
  for (const PoolExecutor* executor : executors_) {
    if (executor->closed_ || executor->counters_.executing + executor->counters_.pending == 0) continue;
    // Two versions of an application each have an executor.
    auto holder = std::ranges::find(why.holders, executor->application(), &PoolWhy::Holder::application);
    if (holder == why.holders.end()) holder = why.holders.insert(holder, {.application = executor->application()});
    holder->executing += executor->counters_.executing;
    holder->pending += executor->counters_.pending;
  }
  std::ranges::sort(why.holders, std::greater{}, &PoolWhy::Holder::executing);
  return why;
}

void PoolEngine::add(PoolExecutor& executor, const accounts::Owner& owner) {
  const Lock lock{mutex_};
  executor.client_ = &queue_.add_client(owner);
  executors_.push_back(&executor);
}

void PoolEngine::remove(PoolExecutor& executor) {
  Wakeup wakeup;
  const Lock lock{mutex_};
  std::erase(executors_, &executor);
  queue_.remove_client(*executor.client_);
  wakeup.worker = dispatch();  // the threads that were kept for this version are free for others now
}

void PoolEngine::set_hand_off(PoolExecutor& executor, std::shared_ptr<Executor> hand_off) {
  const Lock lock{mutex_};
  executor.hand_off_.swap(hand_off);  // so the old one is destroyed after the unlock
}

ExecutorCounters PoolEngine::counters(const PoolExecutor& executor) const {
  const Lock lock{mutex_};
  ExecutorCounters counters = executor.counters_;
  for (const auto* waiting : {&executor.client_->queued, &executor.client_->blocked}) {
    if (!waiting->empty()) counters.oldest_wait = std::max(counters.oldest_wait, Clock::now() - waiting->front().since);
  }
  return counters;
}

}  // namespace reeve::threads
