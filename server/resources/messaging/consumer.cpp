#include "server/resources/messaging/consumer.hpp"

#include "server/resources/messaging/consumer_engine.hpp"

namespace reeve::resources {

Consumer& Consumer::operator=(Consumer other) noexcept {
  engine_.swap(other.engine_);
  return *this;
}

Consumer::~Consumer() {
  if (engine_) engine_->stop();
}

void Consumer::settings_changed() { engine_->submit_now(); }
void Consumer::pause() { engine_->set_paused(true); }
void Consumer::resume() { engine_->set_paused(false); }
void Consumer::stop() { engine_->stop(); }
void Consumer::note_crash(const CrashReport& crash) { engine_->note_crash(crash); }
bool Consumer::wait(TimePoint deadline) { return engine_->wait(deadline); }
bool Consumer::has_ended() const { return !engine_->is_active() && engine_->wait({}); }

ConsumerStatus Consumer::status() const { return engine_->status(); }

}  // namespace reeve::resources
