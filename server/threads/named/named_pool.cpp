#include "server/threads/named/named_pool.hpp"

#include <utility>

#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {

PoolLane::PoolLane(std::shared_ptr<PoolEngine> engine, std::string application, bool ignore_stuck_threads)
    : Executor(engine->name(), std::move(application), ignore_stuck_threads), engine_(std::move(engine)) {
  engine_->add(*this);
}

PoolLane::~PoolLane() { engine_->remove(*this); }

void PoolLane::set_hand_off(std::shared_ptr<Executor> hand_off) { engine_->set_hand_off(*this, std::move(hand_off)); }

std::optional<Refusal> PoolLane::admit(Task& task, WhenFull when_full) {
  return engine_->submit(*this, task, when_full);
}

bool PoolLane::withdraw(Task& task) { return engine_->withdraw(*this, task); }

bool PoolLane::run_here(Task& task) { return engine_->run_here(*this, task); }

void PoolLane::close() { engine_->close(*this); }

ExecutorCounters PoolLane::counters() const { return engine_->counters(*this); }

NamedPool::NamedPool(Workers& workers, std::string name, const NamedPoolSettings& settings,
                     std::shared_ptr<ThreadFactory> factory, Logger log)
    : engine_(std::make_shared<PoolEngine>(workers, std::move(name), settings, std::move(factory), std::move(log))) {}

NamedPool::~NamedPool() { engine_->wind_down(); }

const std::string& NamedPool::name() const { return engine_->name(); }

std::shared_ptr<PoolLane> NamedPool::open_lane(std::string application, bool ignore_stuck_threads) {
  return std::make_shared<PoolLane>(engine_, std::move(application), ignore_stuck_threads);
}

void NamedPool::configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory) {
  engine_->configure(settings, std::move(factory));
}

NamedPoolStatus NamedPool::status() const { return engine_->status(); }

PoolWhy NamedPool::why() const { return engine_->why(); }

}  // namespace reeve::threads
