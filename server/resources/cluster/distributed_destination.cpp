#include "server/resources/cluster/distributed_destination.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace reeve::resources {
namespace {

constexpr std::chrono::seconds idle_poll_interval{1};

}  // namespace

DistributedDestination::DistributedDestination(Cluster& cluster, const DestinationSettings& settings, Logger log)
    : cluster_(cluster),
      jetstream_(cluster),
      address_(jetstream_.address_of(settings)),
      log_(std::move(log)),
      status_{.name = settings.name,
              .kind = settings.kind,
              .subject = address_.subject,
              .trouble = "JetStream has not been asked yet"},
      is_paused_at_startup_(settings.delivery_paused_at_startup) {
  if (settings.kind == DestinationKind::queue) subscriptions_[""].durable = true;
}

std::shared_ptr<const DestinationSettings> DistributedDestination::settings() const {
  const Lock lock{mutex_};
  return settings_;
}

void DistributedDestination::configure(std::shared_ptr<const DestinationSettings> settings) {
  {
    const Lock lock{mutex_};
    settings_ = std::move(settings);
    ++changes_;
  }
  notify_readers();
}

void DistributedDestination::poll() {
  if (const std::optional<Idle> idle = still_idle()) {
    if (Clock::now() < idle->next_poll) return;
    try {
      if (jetstream_.stream_info(address_).value_or(StreamInfo{}) == idle->stream) {
        const Lock lock{mutex_};
        if (idle_) idle_->next_poll = Clock::now() + idle_poll_interval;
        return;
      }
    } catch (const MessagingError& error) {
      const Lock lock{mutex_};
      status_.trouble = error.what();
    }
  }
  refresh();
}

std::optional<DistributedDestination::Idle> DistributedDestination::still_idle() const {
  const auto may_have_ended = [this](const SubscriptionStatus& each) {
    return !each.durable && !is_read_by_a_member(each.name);
  };
  if (!cluster_.link().status().connected || std::ranges::any_of(status().subscriptions, may_have_ended))
    return std::nullopt;
  const Lock lock{mutex_};
  return idle_ && idle_->changes == changes_ ? idle_ : std::nullopt;
}

bool DistributedDestination::is_read_by_a_member(const std::string& subscription) const {
  const std::string offer = offer_for(subscription);
  return std::ranges::any_of(cluster_.members(),
                             [&offer](const Member& member) { return member.offers.contains(offer); });
}

void DistributedDestination::refresh() {
  std::string trouble;
  std::optional<Idle> idle;
  std::uint64_t changes = 0;
  {
    const Lock lock{mutex_};
    changes = changes_;
  }
  {
    const Lock structure{structure_mutex_};
    try {
      const StreamInfo stream = sync_stream();
      update_status(stream, sync_consumers(), changes);
      if (stream.messages == 0) idle = Idle{stream, changes, Clock::now() + idle_poll_interval};
    } catch (const MessagingError& error) {
      trouble = error.what();
      unread_since_.clear();  // other members' heartbeats may have been lost too
    }
  }
  bool is_new = false;
  {
    const Lock lock{mutex_};
    idle_ = status_.backlog.messages() == 0 ? idle : std::nullopt;
    is_new = std::exchange(status_.trouble, trouble) != trouble;
    end_due_delays();
  }
  if (is_new && !trouble.empty() && cluster_.link().status().connected) log_.warn("{}: {}", address_.stream, trouble);
  notify_readers();
}

StreamInfo DistributedDestination::sync_stream() {
  std::optional<StreamInfo> info = jetstream_.stream_info(address_);
  if (!settings()) return info.value_or(StreamInfo{});
  if (!info) info = jetstream_.create_stream(address_);
  if (!stream_checked_ && info->replicas != cluster_.settings().replicas) {
    info = jetstream_.update_stream(address_, {.replicas = cluster_.settings().replicas});
  }
  stream_checked_ = true;
  const Lock lock{mutex_};
  exists_ = true;
  return *info;
}

std::vector<ConsumerInfo> DistributedDestination::sync_consumers() {
  struct LocalUse {
    std::string subscription;
    bool durable;
    bool is_read;
  };
  std::map<std::string, std::optional<LocalUse>> consumers;
  {
    const Lock lock{mutex_};
    for (auto& [subscription, local] : subscriptions_) {
      local.abandoned = !subscription.empty() && local.readers.empty();
      const bool is_read = settings_ && (subscription.empty() || !local.readers.empty());
      consumers[JetStream::consumer_name(subscription)] = LocalUse{subscription, local.durable, is_read};
    }
  }
  if (address_.kind == DestinationKind::topic) {
    for (std::string& name : jetstream_.consumer_names(address_)) consumers.try_emplace(std::move(name));
  }

  std::vector<ConsumerInfo> infos;
  for (const auto& [name, use] : consumers) {
    std::optional<ConsumerInfo> info = jetstream_.consumer_info(address_, name);
    if (use && use->is_read) {
      const bool is_stale =
          info && !consumers_checked_.contains(name) &&
          (info->acknowledgement_wait != cluster_.settings().acknowledgement_wait || (use->durable && !info->durable));
      if (!info || is_stale) {
        info = jetstream_.put_consumer(address_, use->subscription, use->durable || (info && info->durable));
      }
      if (info->durable) consumers_checked_.insert(name);
    } else if (info && has_ended(*info, use.has_value())) {
      jetstream_.delete_consumer(address_, name);
      consumers_checked_.erase(name);
      info.reset();
    }
    if (info) infos.push_back(std::move(*info));
  }
  return infos;
}

// A subscription that is not durable lasts while some member's heartbeat says that it reads it. One that this member
// never read is given the member timeout, because its reader's first heartbeat may not have arrived yet.
bool DistributedDestination::has_ended(const ConsumerInfo& info, bool was_read_here) {
  const std::string offer = offer_for(info.subscription);
  if (info.durable || is_read_by_a_member(info.subscription)) {
    unread_since_.erase(offer);
    return false;
  }
  const TimePoint since = unread_since_.try_emplace(offer, Clock::now()).first->second;
  if (!was_read_here && Clock::now() - since < cluster_.settings().member_timeout) return false;
  unread_since_.erase(offer);
  return true;
}

// An operator may have removed delayed messages. It is not known which, so the latest delays are forgotten. Then no
// message is looked for too late.
void DistributedDestination::forget_removed_delays(const ConsumerInfo& info) {
  std::uint64_t seen = 0;
  for (auto each = delayed_.upper_bound(Clock::now()); each != delayed_.end();) {
    const bool is_surplus = each->second == info.subscription && ++seen > info.unacknowledged;
    each = is_surplus ? delayed_.erase(each) : std::next(each);
  }
}

void DistributedDestination::end_due_delays() {
  for (const TimePoint now = Clock::now(); !delayed_.empty() && delayed_.begin()->first <= now;) {
    const auto due = subscriptions_.find(delayed_.extract(delayed_.begin()).mapped());
    if (due == subscriptions_.end()) continue;
    ++due->second.ready;
    ++due->second.arrivals;
  }
}

void DistributedDestination::update_status(const StreamInfo& stream, const std::vector<ConsumerInfo>& consumers,
                                           std::uint64_t changes) {
  const Lock lock{mutex_};
  if (changes == changes_) {
    for (const ConsumerInfo& info : consumers) forget_removed_delays(info);
  }
  std::erase_if(subscriptions_, [](const auto& each) { return each.second.abandoned; });
  std::map<std::string, std::uint64_t> delayed;
  for (auto each = delayed_.upper_bound(Clock::now()); each != delayed_.end(); ++each) ++delayed[each->second];

  status_.paused = stream.paused;
  status_.backlog = {.bytes = stream.bytes};
  status_.subscriptions.clear();
  for (const ConsumerInfo& info : consumers) {
    const auto found = subscriptions_.find(info.subscription);
    const std::uint64_t handled_here = found != subscriptions_.end() ? found->second.in_flight : 0;
    const std::uint64_t most_delayed = info.unacknowledged - std::min(info.unacknowledged, handled_here);
    Backlog backlog{.depth = info.undelivered, .delayed = std::min(delayed[info.subscription], most_delayed)};
    backlog.in_flight = info.unacknowledged - backlog.delayed;
    status_.backlog += backlog;
    if (!info.subscription.empty()) status_.subscriptions.push_back({info.subscription, info.durable, backlog});

    if (found == subscriptions_.end()) continue;
    LocalSubscription& local = found->second;
    local.reachable = true;
    // JetStream does not say whether an unacknowledged message is due for redelivery. Only a pull finds out.
    const std::uint64_t ready = backlog.depth + (backlog.in_flight > local.in_flight ? 1 : 0);
    if (ready != 0) ++local.arrivals;
    local.ready = std::max(local.ready, ready);
  }
}

void DistributedDestination::ensure_stream() {
  {
    const Lock lock{mutex_};
    if (exists_) return;
  }
  if (!cluster_.link().status().connected) throw cluster_.link().unavailable();
  const Lock structure{structure_mutex_};
  sync_stream();
}

void DistributedDestination::set_paused(bool paused) {
  {
    const Lock structure{structure_mutex_};
    sync_stream();
    jetstream_.update_stream(address_, {.paused = paused});
    const Lock lock{mutex_};
    status_.paused = paused;
    is_paused_at_startup_ = false;
  }
  notify_readers();
}

bool DistributedDestination::unsubscribe(const std::string& subscription) {
  {
    const Lock structure{structure_mutex_};
    const std::string name = JetStream::consumer_name(subscription);
    if (subscription.empty() || !jetstream_.consumer_info(address_, name)) return false;
    jetstream_.put_consumer(address_, subscription, false);
    consumers_checked_.erase(name);
    const Lock lock{mutex_};
    subscriptions_[subscription].durable = false;
  }
  refresh();
  return true;
}

std::string DistributedDestination::offer_for(const std::string& subscription) const {
  return fmt::format("subscription {} {}", address_.stream, JetStream::consumer_name(subscription));
}

void DistributedDestination::add_reader(const std::string& subscription, bool durable, const ChangeCallback& reader) {
  if (!subscription.empty()) cluster_.offer(offer_for(subscription));
  const Lock lock{mutex_};
  LocalSubscription& local = subscriptions_[subscription];
  local.durable = local.durable || durable;
  local.abandoned = false;
  local.readers.push_back(reader);
  ++changes_;
}

void DistributedDestination::remove_reader(const std::string& subscription, const ChangeCallback& reader) {
  if (!subscription.empty()) cluster_.withdraw(offer_for(subscription));
  const Lock lock{mutex_};
  std::erase(subscriptions_[subscription].readers, reader);
  ++changes_;
}

void DistributedDestination::note_available(const std::optional<std::string>& subscription, std::uint64_t messages,
                                            Duration delay) {
  {
    const Lock lock{mutex_};
    ++changes_;
    if (delay > Duration::zero()) {
      delayed_.emplace(after(Clock::now(), delay), subscription.value_or(""));
      return;
    }
    for (auto& [name, local] : subscriptions_) {
      if (subscription && name != *subscription) continue;
      local.ready += messages;
      ++local.arrivals;
    }
  }
  notify_readers();
}

void DistributedDestination::notify_readers() {
  std::vector<ChangeCallback> readers;
  {
    const Lock lock{mutex_};
    for (const auto& [name, local] : subscriptions_) {
      if (can_pull(local) && local.ready != 0)
        readers.insert(readers.end(), local.readers.begin(), local.readers.end());
    }
  }
  for (const ChangeCallback& reader : readers) (*reader)();
}

bool DistributedDestination::can_pull(const LocalSubscription& local) const {
  return settings_ && !status_.paused && !is_paused_at_startup_ && local.reachable &&
         cluster_.link().status().connected;
}

Availability DistributedDestination::available(const std::string& subscription) const {
  const Lock lock{mutex_};
  const LocalSubscription& local = subscriptions_.at(subscription);
  return {.ready = can_pull(local) ? local.ready : 0, .is_paused = status_.paused || is_paused_at_startup_};
}

std::optional<PulledMessage> DistributedDestination::pull(const std::string& subscription) {
  std::uint64_t arrivals = 0;
  {
    const Lock lock{mutex_};
    if (!can_pull(subscriptions_.at(subscription))) return std::nullopt;
    arrivals = subscriptions_.at(subscription).arrivals;
  }
  std::optional<PulledMessage> pulled;
  try {
    pulled = jetstream_.pull(address_, JetStream::consumer_name(subscription));
  } catch (const MessagingError&) {
    const Lock lock{mutex_};
    subscriptions_.at(subscription).reachable = false;  // no more workers wait for JetStream until refresh() succeeds
    ++changes_;
    throw;
  }
  // `pending` leaves out redeliveries, so after one of those, try for another.
  const std::uint64_t ready = pulled ? pulled->pending + (pulled->message.delivery_count > 1 ? 1 : 0) : 0;
  const Lock lock{mutex_};
  LocalSubscription& local = subscriptions_.at(subscription);
  local.ready = local.arrivals == arrivals ? ready : std::max<std::uint64_t>(ready, 1);
  if (pulled) ++local.in_flight;
  return pulled;
}

void DistributedDestination::note_settled(const std::string& subscription) {
  const Lock lock{mutex_};
  --subscriptions_.at(subscription).in_flight;
}

void DistributedDestination::count(std::uint64_t DestinationStatus::* counter, std::uint64_t more) {
  const Lock lock{mutex_};
  status_.*counter += more;
}

DestinationStatus DistributedDestination::status() const {
  const Lock lock{mutex_};
  DestinationStatus status = status_;
  status.paused = status.paused || is_paused_at_startup_;
  status.configured = settings_ != nullptr;
  if (settings_) status.jndi_names = settings_->jndi_names;
  if (!delayed_.empty()) status.next_redelivery = std::max(delayed_.begin()->first - Clock::now(), Duration::zero());
  return status;
}

}  // namespace reeve::resources
