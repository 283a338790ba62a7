// A member has no pull outstanding: a worker pulls one message when it is about to handle it. That there is something
// to pull is known from the other members' word, from each pull's receipt, and from a thread that reads the backlogs.
#include "server/resources/cluster/jetstream_store.hpp"

#include <atomic>
#include <utility>

#include <reeve/detail/wire.hpp>

#include "server/resources/cluster/envelope.hpp"
#include "server/resources/cluster/settlements.hpp"
#include "server/resources/messaging/delivery_rules.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

constexpr std::chrono::milliseconds backlog_reading_interval{250};

using Mirror = std::shared_ptr<StreamMirror>;

class JetStreamStore final : public MessageStore, public std::enable_shared_from_this<JetStreamStore> {
 public:
  JetStreamStore(std::shared_ptr<Cluster> cluster, Logger log) : cluster_(std::move(cluster)), log_(std::move(log)) {
    cluster_->staff(Desk::messaging,
                    {[this](const std::string& /*from*/, std::string_view letter) { return hear(letter); },
                     [this] { settlements_.keep_all(); }});
    thread_ = ThreadFactory{{.group = "nats", .name_pattern = "nats-queues"}}.start([this] { watch(); });
  }

  ~JetStreamStore() override {
    cluster_->vacate(Desk::messaging);
    const Lock lock{mutex_};
    stopping_ = true;
    changed_.notify_all();
  }

  void configure(const std::vector<DestinationSettings>& destinations) override {
    std::map<Mirror, std::shared_ptr<const DestinationSettings>> changes;
    {
      const Lock lock{mutex_};
      for (const auto& [stream, mirror] : mirrors_) changes[mirror] = nullptr;
      configured_.clear();
      for (const auto& settings : destinations) {
        Mirror& mirror = mirrors_[jetstream_.address_of(settings).stream];
        if (!mirror) mirror = std::make_shared<StreamMirror>(*cluster_, settings, log_);
        configured_[settings.name] = mirror;
        changes[mirror] = std::make_shared<const DestinationSettings>(settings);
      }
    }
    for (const auto& [mirror, settings] : changes) mirror->configure(settings);
    wake();
  }

  std::vector<std::string> send(const std::string& destination, std::span<const OutgoingMessage> messages) override {
    const Mirror mirror = mirror_of(destination);
    const auto settings = mirror->settings();
    if (!settings) throw no_such_destination(destination);
    const std::uint64_t bytes = checked_size(*settings, messages);
    std::vector<std::string> ids;
    std::vector<NatsMessage> sealed;
    for (const OutgoingMessage& message : messages) {
      ids.push_back(fmt::format("ID:{}-{}", id_prefix_, ++last_id_));
      sealed.push_back(seal(mirror->address().subject, ids.back(), message.body, message.properties));
      cluster_->link().check_size(sealed.back());
    }
    if (messages.empty()) return ids;

    mirror->ensure_stream();
    if (settings->max_messages || settings->max_bytes) {
      const Lock lock{mirror->quota_mutex};
      const StreamState held = jetstream_.stream(mirror->address()).value_or(StreamState{});
      check_quota(*settings, "", {.depth = held.messages, .bytes = held.bytes}, messages.size(), bytes);
      jetstream_.store(std::move(sealed));
    } else {
      jetstream_.store(std::move(sealed));
    }
    mirror->count(&DestinationStatus::sent, messages.size());
    spread(*mirror, std::nullopt, messages.size(), {});
    return ids;
  }

  std::unique_ptr<MessageReader> subscribe(const std::string& destination, const std::string& name, bool durable,
                                           std::function<void()> on_change) override {
    const Mirror mirror = mirror_of(destination);
    const bool is_queue = mirror->address().kind == DestinationKind::queue;
    // One without a name shares with nobody, and could not be found again.
    const std::string subscription = is_queue ? "" : name.empty() ? "unnamed-" + random_hex(8) : name;
    auto reader = std::make_unique<Reader>(shared_from_this(), mirror, subscription,
                                           is_queue || (durable && !name.empty()), std::move(on_change));
    mirror->refresh();
    return reader;
  }

  bool unsubscribe(const std::string& destination, const std::string& name) override {
    Mirror mirror;
    {
      const Lock lock{mutex_};
      const auto found =
          mirrors_.find(jetstream_.address_of({.name = destination, .kind = DestinationKind::topic}).stream);
      if (found == mirrors_.end()) return false;
      mirror = found->second;
    }
    return mirror->unsubscribe(name);
  }

  void set_paused(const std::string& destination, bool paused) override { mirror_of(destination)->set_paused(paused); }

  std::vector<DestinationStatus> status() const override {
    std::vector<DestinationStatus> all;
    for (const Mirror& mirror : mirrors()) {
      DestinationStatus status = mirror->status();
      if (status.configured || status.backlog.messages() != 0) all.push_back(std::move(status));
    }
    return all;
  }

 private:
  class Reader final : public MessageReader {
   public:
    Reader(std::shared_ptr<JetStreamStore> store, Mirror mirror, std::string name, bool durable,
           std::function<void()> on_change)
        : store_(std::move(store)),
          mirror_(std::move(mirror)),
          name_(std::move(name)),
          listener_(std::make_shared<const std::function<void()>>(std::move(on_change))) {
      mirror_->add_reader(name_, durable, listener_);
    }
    ~Reader() override {
      mirror_->remove_reader(name_, listener_);
      store_->wake();
    }

    Availability available() const override { return mirror_->available(name_); }

    std::optional<Delivery> take() override {
      auto pulled = mirror_->pull(name_);
      if (!pulled) return std::nullopt;
      Delivery delivery{std::move(pulled->message), store_->settlements_.hold({pulled->receipt, pulled->place})};
      const std::uint32_t redeliveries = delivery.message.delivery_count - 1;
      if (const auto settings = mirror_->settings(); settings && is_past_limit(*settings, redeliveries)) {
        give_up(*settings, delivery,
                "its last delivery was lost with a member or the broker, or the limit was lowered");
        return std::nullopt;
      }
      if (redeliveries != 0) mirror_->count(&DestinationStatus::redelivered);
      return delivery;
    }

    void acknowledge(const Delivery& delivery) override {
      const auto held = let_go(delivery);
      if (!held) return;
      mirror_->count(&DestinationStatus::acknowledged);
      store_->settlements_.record({held->receipt});
    }

    void reject(const Delivery& delivery, std::string_view reason, Duration delay) override {
      const auto settings = mirror_->settings();
      if (settings && is_past_limit(*settings, delivery.message.delivery_count)) {
        return give_up(*settings, delivery, reason);
      }
      if (settings) delay = settings->redelivery_delay.value_or(delay);
      const auto held = let_go(delivery);
      if (!held) return;
      store_->settlements_.record({held->receipt, delay});
      store_->spread(*mirror_, name_, 1, delay);
    }

   private:
    std::optional<Settlements::Held> let_go(const Delivery& delivery) {
      auto held = store_->settlements_.let_go(delivery.receipt);
      if (held) mirror_->let_go(name_);
      return held;
    }

    void give_up(const DestinationSettings& settings, const Delivery& delivery, std::string_view reason) {
      const auto held = let_go(delivery);
      if (!held) return;
      Settlements::Decision decision{.receipt = held->receipt,
                                     .error_destination = store_->find(settings.error_destination)};
      if (decision.error_destination) {
        decision.dead_letter =
            store_->dead_letter(decision.error_destination->address().subject, held->place, delivery.message,
                                dead_letter_properties(settings, delivery.message, reason));
      }
      mirror_->count(&DestinationStatus::dead);
      store_->log_.write(LogLevel::warn, dead_letter_warning(settings, delivery.message,
                                                             decision.error_destination != nullptr, reason));
      store_->settlements_.record(std::move(decision));
    }

    const std::shared_ptr<JetStreamStore> store_;
    const Mirror mirror_;
    const std::string name_;
    const StreamMirror::Listener listener_;
  };

  /// Its place makes a second move of the same message a duplicate. Near the broker's limit, headers give way.
  NatsMessage dead_letter(const std::string& subject, const std::string& place, const Message& message,
                          const MessageProperties& properties) const {
    NatsMessage whole = seal(subject, place, message.body, properties);
    whole.headers[original_id_header] = message.id;
    for (const NatsMessage& letter : {whole, seal(subject, message.id, message.body, message.properties)}) {
      try {
        cluster_->link().check_size(letter);
        return letter;
      } catch (const MessagingError& error) {
        log_.warn("message {} loses properties in its error destination: {}", message.id, error.what());
      }
    }
    return {subject, message.body};
  }

  /// Tells every member, this one included, what StreamMirror::expect() takes.
  void spread(StreamMirror& mirror, const std::optional<std::string>& subscription, std::uint64_t messages,
              Duration delay) const {
    cluster_->link().publish(cluster_->letter(
        Desk::messaging, "",
        wire::pack(mirror.address().stream, subscription.has_value(), subscription.value_or(""), messages, delay)));
    mirror.expect(subscription, messages, delay);
  }

  std::string hear(std::string_view letter) EXCLUDES(mutex_) {
    const auto [stream, is_for_one, subscription, messages, delay] =
        wire::Reader{letter}.read<std::string, bool, std::string, std::uint64_t, Duration>();
    Mirror mirror;
    {
      const Lock lock{mutex_};
      if (const auto found = mirrors_.find(stream); found != mirrors_.end()) mirror = found->second;
    }
    if (mirror) mirror->expect(is_for_one ? std::optional{subscription} : std::nullopt, messages, delay);
    return {};
  }

  void wake() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    woken_ = true;
    changed_.notify_all();
  }

  void watch() EXCLUDES(mutex_) {
    for (;;) {
      {
        const TimePoint next = Clock::now() + backlog_reading_interval;
        const Lock lock{mutex_};
        while (!stopping_ && !woken_ && changed_.wait(mutex_, next)) continue;
        if (stopping_) return;
        woken_ = false;
      }
      settlements_.retry();
      for (const Mirror& mirror : mirrors()) mirror->refresh();
    }
  }

  std::vector<Mirror> mirrors() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    std::vector<Mirror> all;
    all.reserve(mirrors_.size());
    for (const auto& [stream, mirror] : mirrors_) all.push_back(mirror);
    return all;
  }

  Mirror find(const std::string& destination) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = configured_.find(destination);
    return found != configured_.end() ? found->second : nullptr;
  }

  Mirror mirror_of(const std::string& destination) const EXCLUDES(mutex_) {
    if (Mirror mirror = find(destination)) return mirror;
    throw no_such_destination(destination);
  }

  const std::shared_ptr<Cluster> cluster_;
  const Logger log_;
  const JetStream jetstream_{*cluster_};
  const std::string id_prefix_ = random_hex(8);
  std::atomic<std::uint64_t> last_id_{0};
  Settlements settlements_{*cluster_};

  mutable Mutex mutex_;
  Condition changed_;
  std::map<std::string, Mirror> mirrors_ GUARDED_BY(mutex_);     ///< by stream; entries are never erased
  std::map<std::string, Mirror> configured_ GUARDED_BY(mutex_);  ///< by destination
  bool woken_ GUARDED_BY(mutex_) = false;
  bool stopping_ GUARDED_BY(mutex_) = false;

  Thread thread_;  ///< last, so that it is joined first
};

}  // namespace

std::shared_ptr<MessageStore> open_jetstream_message_store(std::shared_ptr<Cluster> cluster, Logger log) {
  return std::make_shared<JetStreamStore>(std::move(cluster), std::move(log));
}

}  // namespace reeve::resources
