#include "server/resources/cluster/stream_mirror.hpp"

#include <algorithm>
#include <utility>

namespace reeve::resources {

StreamMirror::StreamMirror(Cluster& cluster, const DestinationSettings& settings, Logger log)
    : cluster_(cluster),
      jetstream_(cluster),
      address_(jetstream_.address_of(settings)),
      log_(std::move(log)),
      status_{.name = settings.name,
              .kind = settings.kind,
              .subject = address_.subject,
              .trouble = "JetStream has not been asked yet"} {
  if (settings.kind == DestinationKind::queue) lanes_[""].durable = true;
}

std::shared_ptr<const DestinationSettings> StreamMirror::settings() const {
  const Lock lock{mutex_};
  return settings_;
}

void StreamMirror::configure(std::shared_ptr<const DestinationSettings> settings) {
  {
    const Lock lock{mutex_};
    settings_ = std::move(settings);
  }
  tell_readers();
}

void StreamMirror::refresh() {
  std::string trouble;
  {
    const Lock structure{structure_mutex_};
    try {
      const StreamState stream = read_stream();
      adopt(stream, read_lanes());
    } catch (const MessagingError& error) {
      trouble = error.what();
      unclaimed_since_.clear();  // the claims may not have been heard either
    }
  }
  bool is_new = false;
  {
    const Lock lock{mutex_};
    is_new = std::exchange(status_.trouble, trouble) != trouble;
    delayed_.erase(delayed_.begin(), delayed_.upper_bound(Clock::now()));
  }
  if (is_new && !trouble.empty() && cluster_.link().status().connected) log_.warn("{}: {}", address_.stream, trouble);
  tell_readers();
}

StreamState StreamMirror::read_stream() {
  std::optional<StreamState> state = jetstream_.stream(address_);
  if (!settings()) return state.value_or(StreamState{});
  if (!state) state = jetstream_.create_stream(address_);
  if (!stream_checked_ && state->replicas != cluster_.settings().replicas) {
    state = jetstream_.update_stream(address_, state->paused);
  }
  stream_checked_ = true;
  const Lock lock{mutex_};
  exists_ = true;
  return *state;
}

std::vector<LaneState> StreamMirror::read_lanes() {
  struct Wish {
    std::string subscription;
    bool durable;
    bool wanted;
  };
  std::map<std::string, std::optional<Wish>> lanes;
  {
    const Lock lock{mutex_};
    for (auto& [subscription, lane] : lanes_) {
      lane.left = !subscription.empty() && lane.readers.empty();
      const bool wanted = settings_ && (subscription.empty() || !lane.readers.empty());
      lanes[JetStream::lane_of(subscription)] = Wish{subscription, lane.durable, wanted};
    }
  }
  if (address_.kind == DestinationKind::topic) {
    for (std::string& name : jetstream_.lanes(address_)) lanes.try_emplace(std::move(name));
  }

  std::vector<LaneState> states;
  for (const auto& [name, wish] : lanes) {
    std::optional<LaneState> state = jetstream_.lane(address_, name);
    if (wish && wish->wanted) {
      const bool is_stale = state && !lanes_checked_.contains(name) &&
                            (state->acknowledgement_wait != cluster_.settings().acknowledgement_wait ||
                             (wish->durable && !state->durable));
      if (!state || is_stale) {
        state = jetstream_.put_lane(address_, wish->subscription, wish->durable || (state && state->durable));
      }
      if (state->durable) lanes_checked_.insert(name);
    } else if (state && has_ended(*state, wish.has_value())) {
      jetstream_.delete_lane(address_, name);
      lanes_checked_.erase(name);
      state.reset();
    }
    if (state) states.push_back(std::move(*state));
  }
  return states;
}

// A subscription that is not durable lasts while some member says that it reads it. One that this member never read
// may be so new that its reader has yet to be heard.
bool StreamMirror::has_ended(const LaneState& state, bool just_left) {
  const std::string claim = claim_on(state.subscription);
  const auto claims = [&claim](const Member& member) { return member.offers.contains(claim); };
  if (state.durable || std::ranges::any_of(cluster_.members(), claims)) {
    unclaimed_since_.erase(claim);
    return false;
  }
  const TimePoint since = unclaimed_since_.try_emplace(claim, Clock::now()).first->second;
  if (!just_left && Clock::now() - since < cluster_.settings().member_timeout) return false;
  unclaimed_since_.erase(claim);
  return true;
}

void StreamMirror::adopt(const StreamState& stream, const std::vector<LaneState>& lanes) {
  const Lock lock{mutex_};
  std::erase_if(lanes_, [](const auto& each) { return each.second.left; });
  std::map<std::string, std::uint64_t> delayed;
  for (auto each = delayed_.upper_bound(Clock::now()); each != delayed_.end(); ++each) ++delayed[each->second];

  status_.paused = stream.paused;
  status_.backlog = {.bytes = stream.bytes};
  status_.subscriptions.clear();
  for (const LaneState& state : lanes) {
    Backlog backlog{.depth = state.undelivered, .delayed = std::min(delayed[state.subscription], state.unacknowledged)};
    backlog.in_flight = state.unacknowledged - backlog.delayed;
    status_.backlog += backlog;
    if (!state.subscription.empty()) status_.subscriptions.push_back({state.subscription, state.durable, backlog});

    const auto found = lanes_.find(state.subscription);
    if (found == lanes_.end()) continue;
    Lane& lane = found->second;
    lane.reachable = true;
    // JetStream does not say whether a message that is out is due again. Only a pull finds out.
    const std::uint64_t ready = backlog.depth + (backlog.in_flight > lane.held ? 1 : 0);
    if (ready != 0) ++lane.news;
    lane.ready = std::max(lane.ready, ready);
  }
}

void StreamMirror::ensure_stream() {
  {
    const Lock lock{mutex_};
    if (exists_) return;
  }
  if (!cluster_.link().status().connected) throw cluster_.link().unavailable();
  const Lock structure{structure_mutex_};
  read_stream();
}

void StreamMirror::set_paused(bool paused) {
  {
    const Lock structure{structure_mutex_};
    read_stream();
    jetstream_.update_stream(address_, paused);
    const Lock lock{mutex_};
    status_.paused = paused;
  }
  tell_readers();
}

bool StreamMirror::unsubscribe(const std::string& subscription) {
  {
    const Lock structure{structure_mutex_};
    const std::string name = JetStream::lane_of(subscription);
    if (subscription.empty() || !jetstream_.lane(address_, name)) return false;
    jetstream_.put_lane(address_, subscription, false);
    lanes_checked_.erase(name);
    const Lock lock{mutex_};
    lanes_[subscription].durable = false;
  }
  refresh();
  return true;
}

std::string StreamMirror::claim_on(const std::string& subscription) const {
  return fmt::format("subscription {} {}", address_.stream, JetStream::lane_of(subscription));
}

void StreamMirror::add_reader(const std::string& subscription, bool durable, const Listener& reader) {
  if (!subscription.empty()) cluster_.offer(claim_on(subscription));
  const Lock lock{mutex_};
  Lane& lane = lanes_[subscription];
  lane.durable = lane.durable || durable;
  lane.left = false;
  lane.readers.push_back(reader);
}

void StreamMirror::remove_reader(const std::string& subscription, const Listener& reader) {
  if (!subscription.empty()) cluster_.withdraw(claim_on(subscription));
  const Lock lock{mutex_};
  std::erase(lanes_[subscription].readers, reader);
}

void StreamMirror::expect(const std::optional<std::string>& subscription, std::uint64_t messages, Duration delay) {
  {
    const Lock lock{mutex_};
    if (delay > Duration::zero()) {
      delayed_.emplace(after(Clock::now(), delay), subscription.value_or(""));
      return;
    }
    for (auto& [name, lane] : lanes_) {
      if (subscription && name != *subscription) continue;
      lane.ready += messages;
      ++lane.news;
    }
  }
  tell_readers();
}

void StreamMirror::tell_readers() {
  std::vector<Listener> readers;
  {
    const Lock lock{mutex_};
    for (const auto& [name, lane] : lanes_) {
      if (is_open(lane) && lane.ready != 0) readers.insert(readers.end(), lane.readers.begin(), lane.readers.end());
    }
  }
  for (const Listener& reader : readers) (*reader)();
}

bool StreamMirror::is_open(const Lane& lane) const {
  return settings_ && !status_.paused && lane.reachable && cluster_.link().status().connected;
}

Availability StreamMirror::available(const std::string& subscription) const {
  const Lock lock{mutex_};
  const Lane& lane = lanes_.at(subscription);
  return {is_open(lane) ? lane.ready : 0};
}

std::optional<Pulled> StreamMirror::pull(const std::string& subscription) {
  std::uint64_t news = 0;
  {
    const Lock lock{mutex_};
    if (!is_open(lanes_.at(subscription))) return std::nullopt;
    news = lanes_.at(subscription).news;
  }
  std::optional<Pulled> pulled;
  try {
    pulled = jetstream_.pull(address_, JetStream::lane_of(subscription));
  } catch (const MessagingError&) {
    const Lock lock{mutex_};
    lanes_.at(subscription).reachable = false;  // so that no more workers wait for it until refresh() has seen it
    throw;
  }
  // Behind one redelivery there may be another.
  const std::uint64_t ready = pulled ? pulled->left + (pulled->message.delivery_count > 1 ? 1 : 0) : 0;
  const Lock lock{mutex_};
  Lane& lane = lanes_.at(subscription);
  lane.ready = lane.news == news ? ready : std::max<std::uint64_t>(ready, 1);
  if (pulled) ++lane.held;
  return pulled;
}

void StreamMirror::let_go(const std::string& subscription) {
  const Lock lock{mutex_};
  --lanes_.at(subscription).held;
}

void StreamMirror::count(std::uint64_t DestinationStatus::* counter, std::uint64_t more) {
  const Lock lock{mutex_};
  status_.*counter += more;
}

DestinationStatus StreamMirror::status() const {
  const Lock lock{mutex_};
  DestinationStatus status = status_;
  status.configured = settings_ != nullptr;
  if (settings_) status.jndi_names = settings_->jndi_names;
  return status;
}

}  // namespace reeve::resources
