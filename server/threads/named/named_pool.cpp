#include "server/threads/named/named_pool.hpp"

#include <utility>

#include "server/threads/named/pool_engine.hpp"

namespace reeve::threads {

PoolExecutor::PoolExecutor(std::shared_ptr<PoolEngine> engine, const accounts::Owner& owner, bool ignore_stuck_threads)
    : Executor(engine->name(), owner.application, ignore_stuck_threads), engine_(std::move(engine)) {
  engine_->add(*this, owner);
}

PoolExecutor::~PoolExecutor() { engine_->remove(*this); }

void PoolExecutor::set_hand_off(std::shared_ptr<Executor> hand_off) {
  set_key_source(hand_off ? hand_off->key_source() : nullptr);
  engine_->set_hand_off(*this, std::move(hand_off));
}

std::optional<Refusal> PoolExecutor::admit(Task& task, WhenFull when_full) {
  return engine_->submit(*this, task, when_full);
}

PoolWhy PoolExecutor::why() const { return engine_->why(this); }

std::optional<Refusal> PoolExecutor::refusal_now(const Task& task) { return engine_->refusal_now(*this, task); }

bool PoolExecutor::withdraw(Task& task) { return engine_->withdraw(*this, task); }

bool PoolExecutor::run_here(Task& task) { return engine_->run_here(*this, task); }

CapacityHold PoolExecutor::hold_capacity(Task& running) {
  // A task that was handed off has its place in the executor that runs it.
  Executor* runner = Worker::current()->executor();
  return runner != this ? runner->hold_capacity(running) : engine_->hold_capacity(*this, running);
}

void PoolExecutor::release(scheduler::HeldPlace& place) { engine_->release_place(*this, place); }

void PoolExecutor::close() { engine_->close(*this); }

ExecutorCounters PoolExecutor::counters() const { return engine_->counters(*this); }

NamedPool::NamedPool(Workers& workers, std::string name, const NamedPoolSettings& settings,
                     std::shared_ptr<ThreadFactory> factory, Logger log)
    : engine_(std::make_shared<PoolEngine>(workers, std::move(name), settings, std::move(factory), std::move(log))) {}

NamedPool::~NamedPool() { engine_->wind_down(); }

const std::string& NamedPool::name() const { return engine_->name(); }

std::shared_ptr<PoolExecutor> NamedPool::open_executor(const accounts::Owner& owner, bool ignore_stuck_threads) {
  return std::make_shared<PoolExecutor>(engine_, owner, ignore_stuck_threads);
}

void NamedPool::configure(const NamedPoolSettings& settings, std::shared_ptr<ThreadFactory> factory) {
  engine_->configure(settings, std::move(factory));
}

NamedPoolStatus NamedPool::status() const { return engine_->status(); }

std::vector<accounts::Statement> NamedPool::statements() const { return engine_->statements(); }

PoolWhy NamedPool::why() const { return engine_->why(nullptr); }

}  // namespace reeve::threads
