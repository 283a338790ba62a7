#include "server/threads/timers/timer_manager.hpp"

#include <utility>

#include "server/threads/timers/timer_engine.hpp"

namespace reeve::threads {

TimerManager::TimerManager(io::AlarmClock& clock, std::shared_ptr<Executor> executor, Logger log, TimerRules rules)
    : engine_(std::make_shared<TimerEngine>(clock, std::move(executor), std::move(log), rules)) {}

TimerManager::~TimerManager() { engine_->stop(); }

std::shared_ptr<Timer> TimerManager::schedule(const TimerSchedule& schedule, TimerListener listener) {
  return engine_->schedule(schedule, std::move(listener));
}

void TimerManager::suspend() { engine_->set_suspended(true); }

void TimerManager::resume() { engine_->set_suspended(false); }

bool TimerManager::stop() { return engine_->stop(); }

TimerManager::State TimerManager::state() const { return engine_->state(); }

bool TimerManager::wait_for_suspend(TimePoint deadline) { return engine_->wait_for_suspend(deadline); }

bool TimerManager::wait_for_stop(TimePoint deadline) { return engine_->wait_for_stop(deadline); }

void TimerManager::set_executor(std::shared_ptr<Executor> executor) { engine_->set_executor(std::move(executor)); }

std::size_t TimerManager::size() const { return engine_->size(); }

}  // namespace reeve::threads
