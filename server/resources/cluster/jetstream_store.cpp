// A member keeps no pull open. A worker pulls one message when it is about to handle it. The member learns that there
// is something to pull in three ways: other members announce what they send, each pulled message says how many are
// behind it, and a thread polls the backlogs.
#include "server/resources/cluster/jetstream_store.hpp"

#include <atomic>
#include <utility>

#include "server/resources/cluster/message_headers.hpp"
#include "server/resources/cluster/settlements.hpp"
#include "server/resources/messaging/delivery_rules.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

constexpr std::chrono::milliseconds backlog_reading_interval{250};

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
      encoded.push_back(to_nats_message(destination->address().subject, ids.back(), message.body, message.properties));
      cluster_->link().check_size(encoded.back());
      add_context(encoded.back(), message.context);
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
    DestinationRef destination;
    {
      const Lock lock{mutex_};
      const auto found =
          by_stream_.find(jetstream_.address_of({.name = destination_name, .kind = DestinationKind::topic}).stream);
      if (found == by_stream_.end()) return false;
      destination = found->second;
    }
    return destination->unsubscribe(name);
  }

  void set_paused(const std::string& destination_name, bool paused) override {
    const DestinationRef destination = resolve(destination_name);
    destination->set_paused(paused);
    announce_available(*destination, std::nullopt, 0, {});  // so that members that poll it slowly look now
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
      Delivery delivery{std::move(pulled->message)};
      try {
        delivery.crashes = store_->records_.crashes_of(pulled->unique_key, delivery.message, application);
      } catch (const MessagingError&) {
        destination_->note_settled(name_);  // it comes again after the acknowledgement wait
        throw;
      }
      const protocol::DeliveryRecord record{.delivery = delivery.message.delivery_count,
                                            .crashes = delivery.crashes,
                                            .is_in_flight = true,
                                            .server = store_->cluster_->settings().server,
                                            .process = store_->cluster_->process(),
                                            .application = application};
      delivery.receipt = {store_->settlements_.add_in_flight({pulled->ack_subject, pulled->unique_key, record}), true};

      const auto settings = destination_->settings();
      if (const auto reason = settings ? reason_not_to_deliver(*settings, delivery) : std::nullopt) {
        dead_letter(*settings, delivery, *reason);
        return std::nullopt;
      }
      if (record.delivery > 1) destination_->count(&DestinationStatus::redelivered);
      return delivery;
    }

    void set_alone(Receipt receipt, bool alone) override { store_->settlements_.set_alone(receipt.number, alone); }

    void acknowledge(const Delivery& delivery) override {
      const auto held = end_flight(delivery);
      if (!held) return;
      destination_->count(&DestinationStatus::acknowledged);
      store_->settlements_.record({*held});
    }

    void reject(const Delivery& delivery, const DeliveryFailure& failure) override {
      const auto settings = destination_->settings();
      const auto next = redelivery_after(settings.get(), delivery, failure);
      if (!next) return dead_letter(*settings, delivery, failure.reason);
      const auto held = end_flight(delivery);
      if (!held) return;
      store_->settlements_.record({*held, next});
      store_->announce_available(*destination_, name_, 1, next->delay);
    }

   private:
    std::optional<Settlements::InFlight> end_flight(const Delivery& delivery) {
      auto held = store_->settlements_.remove_in_flight(delivery.receipt.number);
      if (held) destination_->note_settled(name_);
      return held;
    }

    void dead_letter(const DestinationSettings& settings, const Delivery& delivery, std::string_view reason) {
      const auto held = end_flight(delivery);
      if (!held) return;
      Settlements::Decision decision{.message = *held, .error_destination = store_->find(settings.error_destination)};
      if (decision.error_destination) {
        decision.dead_letter =
            store_->make_dead_letter(decision.error_destination->address().subject, held->unique_key, delivery.message,
                                     dead_letter_properties(settings, delivery.message, reason));
      }
      destination_->count(&DestinationStatus::dead);
      store_->log_.write(LogLevel::warn, dead_letter_warning(settings, delivery.message,
                                                             decision.error_destination != nullptr, reason));
      store_->settlements_.record(std::move(decision));
    }

    const std::shared_ptr<JetStreamStore> store_;
    const DestinationRef destination_;
    const std::string name_;
    const DistributedDestination::ChangeCallback callback_;
  };

  /// The context is left out if it would make the message too large for the broker.
  void add_context(NatsMessage& message, const std::string& context) const {
    if (context.empty()) return;
    message.headers[context_header] = context;
    try {
      cluster_->link().check_size(message);
    } catch (const MessagingError&) {
      message.headers.erase(context_header);
    }
  }

  /// `unique_key` makes JetStream drop a second move of the same message as a duplicate. If the dead letter would pass
  /// the broker's max_payload, it is sent with fewer headers.
  NatsMessage make_dead_letter(const std::string& subject, const std::string& unique_key, const Message& message,
                               const MessageProperties& properties) const {
    NatsMessage whole = to_nats_message(subject, unique_key, message.body, properties);
    whole.headers[original_id_header] = message.id;
    for (NatsMessage candidate : {whole, to_nats_message(subject, message.id, message.body, message.properties)}) {
      try {
        cluster_->link().check_size(candidate);
        add_context(candidate, message.context);
        return candidate;
      } catch (const MessagingError& error) {
        log_.warn("message {} loses properties in its error destination: {}", message.id, error.what());
      }
    }
    return {subject, message.body};
  }

  /// Calls DistributedDestination::note_available() on every member, including this one.
  void announce_available(DistributedDestination& destination, const std::optional<std::string>& subscription,
                          std::uint64_t messages, Duration delay) const {
    const protocol::Announcement announcement{destination.address().stream, subscription, messages, delay};
    cluster_->link().publish(cluster_->message_to(ClusterService::messaging, "", protocol::encode(announcement)));
    destination.note_available(subscription, messages, delay);
  }

  std::string receive_announcement(std::string_view payload) EXCLUDES(mutex_) {
    const auto [stream, subscription, messages, delay] = protocol::decode_announcement(payload);
    DestinationRef destination;
    {
      const Lock lock{mutex_};
      if (const auto found = by_stream_.find(stream); found != by_stream_.end()) destination = found->second;
    }
    if (destination) destination->note_available(subscription, messages, delay);
    return {};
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
  const std::string id_prefix_ = random_hex(8);
  std::atomic<std::uint64_t> last_id_{0};
  DeliveryRecords records_;
  Settlements settlements_{*cluster_, records_};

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
