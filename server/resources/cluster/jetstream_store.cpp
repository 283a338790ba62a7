// A member keeps no pull open. A worker pulls one message when it is about to handle it. The member learns that there
// is something to pull in three ways: other members announce what they send, each pulled message says how many are
// behind it, and a thread polls the backlogs.
#include "server/resources/cluster/jetstream_store.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

#include "server/resources/cluster/message_encoder.hpp"
#include "server/resources/cluster/settlements.hpp"
#include "server/resources/cluster/stream_walk.hpp"
#include "server/resources/messaging/delivery_rules.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

constexpr std::chrono::milliseconds backlog_reading_interval{250};
constexpr std::chrono::seconds member_answer_timeout{1};
/// A message with a longer delay is deferred again, which keeps its delivery record from running out.
constexpr Duration longest_deferral = std::chrono::days{7};

using DestinationRef = std::shared_ptr<DistributedDestination>;

class JetStreamStore final : public MessageStore, public std::enable_shared_from_this<JetStreamStore> {
 public:
  JetStreamStore(std::shared_ptr<Cluster> cluster, Logger log, const CrashReport& previous_crash)
      : cluster_(std::move(cluster)), log_(std::move(log)), records_(*cluster_, previous_crash) {
    cluster_->add_handler(ClusterService::messaging, {[this](const std::string& /*from*/, std::string_view payload) {
                                                        return receive_announcement(payload);
                                                      },
                                                      [this] { settlements_.mark_all_in_progress(); }});
    thread_ = ThreadFactory{{.group = "nats", .name_pattern = "nats-queues"}}.start([this] { poll_backlogs(); });
  }

  ~JetStreamStore() override {
    cluster_->remove_handler(ClusterService::messaging);
    const Lock lock{mutex_};
    stopping_ = true;
    changed_.notify_all();
  }

  void configure(const std::vector<DestinationSettings>& destinations) override {
    std::map<DestinationRef, std::shared_ptr<const DestinationSettings>> changes;
    {
      const Lock lock{mutex_};
      for (const auto& [stream, destination] : by_stream_) changes[destination] = nullptr;
      configured_.clear();
      for (const auto& settings : destinations) {
        DestinationRef& destination = by_stream_[jetstream_.address_of(settings).stream];
        if (!destination) destination = std::make_shared<DistributedDestination>(*cluster_, settings, log_);
        configured_[settings.name] = destination;
        changes[destination] = std::make_shared<const DestinationSettings>(settings);
      }
    }
    for (const auto& [destination, settings] : changes) destination->configure(settings);
    wake();
  }

  std::vector<std::string> send(const std::string& destination_name,
                                std::span<const OutgoingMessage> messages) override {
    const DestinationRef destination = resolve(destination_name);
    const auto settings = destination->settings();
    if (!settings) throw no_such_destination(destination_name);
    const std::uint64_t bytes = checked_size(*settings, messages);
    std::vector<std::string> ids;
    std::vector<NatsMessage> encoded;
    for (const OutgoingMessage& message : messages) {
      ids.push_back(fmt::format("ID:{}-{}", id_prefix_, ++last_id_));
      const MessageMarks marks{timing_in(*settings, message.delay, wall_now())};
      encoded.push_back(encoder_.sent(destination->address(), ids.back(), message, marks));
    }
    if (messages.empty()) return ids;

    destination->ensure_stream();
    if (settings->max_messages || settings->max_bytes) {
      const Lock lock{destination->quota_mutex};
      const StreamInfo held = jetstream_.stream_info(destination->address()).value_or(StreamInfo{});
      check_quota(*settings, "", {.depth = held.messages, .bytes = held.bytes}, messages.size(), bytes);
      jetstream_.store(std::move(encoded));
    } else {
      jetstream_.store(std::move(encoded));
    }
    destination->count(&DestinationStatus::sent, messages.size());
    announce_available(*destination, std::nullopt, messages.size(), {});
    return ids;
  }

  std::unique_ptr<MessageReader> subscribe(const std::string& destination_name, const std::string& name, bool durable,
                                           std::function<void()> on_change) override {
    const DestinationRef destination = resolve(destination_name);
    const bool is_queue = destination->address().kind == DestinationKind::queue;
    // A subscription without a name gets a random one, so it is not shared. It cannot be durable, since nobody could
    // find it again.
    const std::string subscription = is_queue ? "" : name.empty() ? "unnamed-" + random_hex(8) : name;
    auto reader = std::make_unique<JetStreamReader>(shared_from_this(), destination, subscription,
                                                    is_queue || (durable && !name.empty()), std::move(on_change));
    destination->refresh();
    return reader;
  }

  bool unsubscribe(const std::string& destination_name, const std::string& name) override {
    const DestinationRef topic =
        in_stream(jetstream_.address_of({.name = destination_name, .kind = DestinationKind::topic}).stream);
    return topic && topic->unsubscribe(name);
  }

  void set_paused(const std::string& destination_name, bool paused) override {
    const DestinationRef destination = resolve(destination_name);
    destination->set_paused(paused);
    announce_available(*destination, std::nullopt, 0, {});  // so that members that poll it slowly look now
  }

  void browse(const std::string& queue, Selection& selection, Listing& listing) override {
    walk_through(queue_named(queue)).browse(selection, listing);
  }

  void remove(const std::string& queue, Selection& selection, const Disposal& disposal, Removal& removal) override {
    const DestinationRef source = queue_named(queue);
    walk_through(source).remove(selection, disposal, removal);
    source->refresh();
  }

  // A topic's message can only be removed for all of its subscriptions, so there each reader expires what it pulls.
  void expire() override {
    const Lock lock{sweep_mutex_};
    std::exception_ptr failure;  // of one queue, which must not keep the others from being swept
    for (const DestinationRef& destination : destinations()) {
      const auto settings = destination->settings();
      if (!settings || !settings->time_to_live || settings->kind != DestinationKind::queue) continue;
      if (destination->status().backlog.depth == 0) continue;
      std::uint64_t& swept_until = swept_until_[destination];
      try {
        swept_until = walk_through(destination).expire(*settings, swept_until);
      } catch (const MessagingError&) {
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  std::vector<DestinationStatus> status() const override {
    std::vector<DestinationStatus> all;
    for (const DestinationRef& destination : destinations()) {
      DestinationStatus status = destination->status();
      if (status.configured || status.backlog.messages() != 0) all.push_back(std::move(status));
    }
    return all;
  }

 private:
  class JetStreamReader final : public MessageReader {
   public:
    JetStreamReader(std::shared_ptr<JetStreamStore> store, DestinationRef destination, std::string name, bool durable,
                    std::function<void()> on_change)
        : store_(std::move(store)),
          destination_(std::move(destination)),
          name_(std::move(name)),
          callback_(std::make_shared<const std::function<void()>>(std::move(on_change))) {
      destination_->add_reader(name_, durable, callback_);
    }
    ~JetStreamReader() override {
      destination_->remove_reader(name_, callback_);
      store_->wake();
    }

    Availability available() const override { return destination_->available(name_); }

    std::optional<Delivery> take(const std::string& application) override {
      auto pulled = destination_->pull(name_);
      if (!pulled) return std::nullopt;
      Delivery delivery = put_in_flight(*pulled, application);
      const auto settings = destination_->settings();
      const WallTime now = wall_now();
      const MessageMarks& marks = pulled->marks;
      const auto reason = settings ? reason_not_to_deliver(*settings, delivery) : std::nullopt;
      if (!marks.only_for.empty() && marks.only_for != JetStream::consumer_name(name_)) {
        remove(delivery, nullptr, {});
      } else if (settings && (reason || (delivery.expires && *delivery.expires <= now))) {
        --delivery.message.delivery_count;  // this delivery does not take place
        if (reason) dead_letter(*settings, delivery, *reason);
        if (!reason) expire(*settings, delivery);
      } else if (marks.timing.due && *marks.timing.due > now) {
        defer(delivery, std::min(*marks.timing.due, delivery.expires.value_or(WallTime::max())) - now);
      } else {
        if (delivery.message.delivery_count > 1) destination_->count(&DestinationStatus::redelivered);
        return delivery;
      }
      return std::nullopt;
    }

    void set_alone(Receipt receipt, bool alone) override { store_->settlements_.set_alone(receipt.number, alone); }

    void acknowledge(const Delivery& delivery) override {
      const auto held = end_flight(delivery);
      if (!held) return;
      destination_->count(&DestinationStatus::acknowledged);
      store_->settlements_.record({*held});
    }

    Duration reject(const Delivery& delivery, const DeliveryFailure& failure) override {
      const auto settings = destination_->settings();
      const auto next = redelivery_after(settings.get(), delivery, failure);
      if (!next) {
        dead_letter(*settings, delivery, failure.reason);
        return {};
      }
      if (const auto held = end_flight(delivery)) put_back(*held, *next);
      return next->consumer_backoff;
    }

   private:
    /// Takes the message out of `pulled`.
    Delivery put_in_flight(PulledMessage& pulled, const std::string& application) {
      protocol::DeliveryRecord record;
      try {
        record = store_->records_.history_of(pulled.unique_key, pulled.message, application);
      } catch (const MessagingError&) {
        destination_->note_settled(name_);  // it comes again after the acknowledgement wait
        throw;
      }
      record.delivery = pulled.message.delivery_count;
      record.is_in_flight = true;
      record.is_alone = false;
      record.server = store_->cluster_->settings().server;
      record.process = store_->cluster_->process();
      record.application = application;
      pulled.message.delivery_count -= record.deferrals;
      const Receipt receipt{store_->settlements_.add_in_flight({pulled.ack_subject, pulled.unique_key, record}), true};
      return {std::move(pulled.message), receipt, record.crashes, pulled.marks.timing.expires};
    }

    std::optional<Settlements::InFlight> end_flight(const Delivery& delivery) {
      auto held = store_->settlements_.remove_in_flight(delivery.receipt.number);
      if (held) destination_->note_settled(name_);
      return held;
    }

    void put_back(const Settlements::InFlight& held, const Redelivery& next) {
      store_->settlements_.record({held, next});
      store_->announce_available(*destination_, name_, 1, next.delay);
    }

    /// JetStream has no delayed send. So a message that is not due yet is rejected with a delay, and is recorded as
    /// never having been delivered.
    void defer(const Delivery& delivery, Duration delay) {
      auto held = end_flight(delivery);
      if (!held) return;
      held->record.deferrals = held->record.delivery;
      put_back(*held, {.delay = std::min(delay, longest_deferral)});
    }

    void dead_letter(const DestinationSettings& settings, const Delivery& delivery, std::string_view reason) {
      const DestinationRef errors = store_->find(settings.error_destination);
      destination_->count(&DestinationStatus::dead);
      store_->log_.write(LogLevel::warn, dead_letter_warning(settings, delivery.message, errors != nullptr, reason));
      remove(delivery, errors, dead_letter_properties(settings, name_, delivery.message, reason));
    }

    void expire(const DestinationSettings& settings, const Delivery& delivery) {
      const DestinationRef errors =
          settings.expiration_policy == ExpirationPolicy::redirect ? store_->find(settings.error_destination) : nullptr;
      destination_->count(&DestinationStatus::expired);
      if (!errors && settings.expiration_policy != ExpirationPolicy::discard)
        store_->log_.write(LogLevel::warn, expiry_warning(settings, delivery.message));
      remove(delivery, errors, dead_letter_properties(settings, name_, delivery.message, expired_reason));
    }

    /// Unless `errors` is null, the message is first stored there with these properties.
    void remove(const Delivery& delivery, const DestinationRef& errors, const MessageProperties& properties) {
      const auto held = end_flight(delivery);
      if (!held) return;
      Settlements::Decision decision{.message = *held, .error_destination = errors};
      if (errors)
        decision.dead_letter = store_->encoder_.dead_letter(*errors, held->unique_key, delivery.message, properties);
      store_->settlements_.record(std::move(decision));
    }

    const std::shared_ptr<JetStreamStore> store_;
    const DestinationRef destination_;
    const std::string name_;
    const DistributedDestination::ChangeCallback callback_;
  };

  /// Calls DistributedDestination::note_available() on every member, including this one.
  void announce_available(DistributedDestination& destination, const std::optional<std::string>& subscription,
                          std::uint64_t messages, Duration delay) const {
    const protocol::Announcement announcement{destination.address().stream, subscription, messages, delay};
    cluster_->link().publish(cluster_->message_to(ClusterService::messaging, "", protocol::encode(announcement)));
    destination.note_available(subscription, messages, delay);
  }

  std::string receive_announcement(std::string_view payload) EXCLUDES(mutex_) {
    const auto [stream, subscription, messages, delay, asks_for_in_flight] = protocol::decode_announcement(payload);
    if (asks_for_in_flight) return protocol::encode_keys(settlements_.keys_in_flight());
    if (const DestinationRef destination = in_stream(stream))
      destination->note_available(subscription, messages, delay);
    return {};
  }

  /// JetStream cannot tell a message that is being handled from one that waits for a redelivery, so the members are
  /// asked. One that does not answer counts as having none.
  std::set<std::string> keys_in_flight() {
    std::set<std::string> keys = settlements_.keys_in_flight();
    const std::string question = protocol::encode(protocol::Announcement{.asks_for_in_flight = true});
    for (const Member& member : cluster_->members()) {
      if (member.process == cluster_->process()) continue;
      const NatsReply reply = cluster_->link().request(
          cluster_->message_to(ClusterService::messaging, member.process, question), member_answer_timeout);
      if (reply.is_answer()) keys.merge(protocol::decode_keys(reply.message.data));
    }
    return keys;
  }

  StreamWalk walk_through(DestinationRef queue) {
    return {{*cluster_, records_, encoder_, log_, [this](const std::string& name) { return find(name); },
             [this] { return keys_in_flight(); },
             [this](DistributedDestination& to, std::uint64_t messages) {
               announce_available(to, std::nullopt, messages, {});
             }},
            std::move(queue)};
  }

  /// It may have left the configuration.
  DestinationRef queue_named(const std::string& name) const EXCLUDES(mutex_) {
    const DestinationRef configured = find(name);
    if (configured && configured->address().kind == DestinationKind::topic) throw not_a_queue(name);
    if (DestinationRef queue = in_stream(jetstream_.address_of({.name = name}).stream)) return queue;
    throw no_such_destination(name);
  }

  DestinationRef in_stream(const std::string& stream) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = by_stream_.find(stream);
    return found != by_stream_.end() ? found->second : nullptr;
  }

  void wake() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    woken_ = true;
    changed_.notify_all();
  }

  void poll_backlogs() EXCLUDES(mutex_) {
    for (;;) {
      {
        const TimePoint next = Clock::now() + backlog_reading_interval;
        const Lock lock{mutex_};
        while (!stopping_ && !woken_ && changed_.wait(mutex_, next)) continue;
        if (stopping_) return;
        woken_ = false;
      }
      settlements_.retry();
      for (const DestinationRef& destination : destinations()) destination->poll();
    }
  }

  std::vector<DestinationRef> destinations() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    std::vector<DestinationRef> all;
    all.reserve(by_stream_.size());
    for (const auto& [stream, destination] : by_stream_) all.push_back(destination);
    return all;
  }

  DestinationRef find(const std::string& destination_name) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = configured_.find(destination_name);
    return found != configured_.end() ? found->second : nullptr;
  }

  DestinationRef resolve(const std::string& destination_name) const EXCLUDES(mutex_) {
    if (DestinationRef destination = find(destination_name)) return destination;
    throw no_such_destination(destination_name);
  }

  const std::shared_ptr<Cluster> cluster_;
  const Logger log_;
  const JetStream jetstream_{*cluster_};
  const MessageEncoder encoder_{cluster_->link(), log_};
  const std::string id_prefix_ = random_hex(8);
  std::atomic<std::uint64_t> last_id_{0};
  DeliveryRecords records_;
  Settlements settlements_{*cluster_, records_};

  Mutex sweep_mutex_;  ///< held during a sweep; taken before every other lock
  std::map<DestinationRef, std::uint64_t> swept_until_ GUARDED_BY(sweep_mutex_);

  mutable Mutex mutex_;
  Condition changed_;
  std::map<std::string, DestinationRef> by_stream_ GUARDED_BY(mutex_);   ///< entries are never erased
  std::map<std::string, DestinationRef> configured_ GUARDED_BY(mutex_);  ///< by destination
  bool woken_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;

  Thread thread_;  ///< last, so that it is joined first
};

}  // namespace

std::shared_ptr<MessageStore> open_jetstream_message_store(std::shared_ptr<Cluster> cluster, Logger log,
                                                           const CrashReport& previous_crash) {
  return std::make_shared<JetStreamStore>(std::move(cluster), std::move(log), previous_crash);
}

}  // namespace reeve::resources
