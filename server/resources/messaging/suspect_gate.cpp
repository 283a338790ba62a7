#include "server/resources/messaging/suspect_gate.hpp"

#include <utility>

namespace reeve::resources {
namespace {

/// A store that fails here must not keep the message from being handled. Its error is reported when the delivery is
/// settled.
bool try_set_alone(MessageReader& reader, Receipt receipt, bool alone) {
  try {
    reader.set_alone(receipt, alone);
    return true;
  } catch (const MessagingError&) {
    return false;
  }
}

}  // namespace

SuspectGate::Pass::Pass(SuspectGate& gate, Duration patience, const std::stop_token& stop) : gate_(gate) {
  const auto wake = [&gate] {
    const Lock lock{gate.mutex_};
    gate.changed_.notify_all();
  };
  const std::stop_callback on_stop{stop, wake};
  const Lock lock{gate.mutex_};
  while (gate.passes_ != 0 && !stop.stop_requested() && Clock::now() < gate.busy_since_ + patience) {
    gate.changed_.wait(gate.mutex_, gate.busy_since_ + patience);
  }
  if (gate.passes_++ == 0) gate.busy_since_ = Clock::now();
}

SuspectGate::Pass::~Pass() {
  Alone destroyed_after_the_lock;
  const Lock lock{gate_.mutex_};
  if (gate_.alone_.pass == this) std::swap(destroyed_after_the_lock, gate_.alone_);
  if (--gate_.passes_ == 0) gate_.changed_.notify_all();
}

void SuspectGate::Pass::claim_alone(const std::shared_ptr<MessageReader>& reader, Receipt receipt) {
  {
    const Lock lock{gate_.mutex_};
    if (gate_.passes_ != 1) return;
    gate_.alone_ = {this, reader, receipt};
  }
  if (!try_set_alone(*reader, receipt, true)) gate_.join();
}

bool SuspectGate::Pass::is_alone() const {
  const Lock lock{gate_.mutex_};
  return gate_.alone_.pass == this;
}

void SuspectGate::join() {
  Alone joined;
  {
    const Lock lock{mutex_};
    std::swap(joined, alone_);
  }
  if (joined.reader) try_set_alone(*joined.reader, joined.receipt, false);
}

}  // namespace reeve::resources
