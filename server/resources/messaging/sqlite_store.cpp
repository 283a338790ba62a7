// Sends and operators' changes wait until the disk has them. Deliveries and acknowledgements wait only until the kernel
// has them. So those survive a crash, and if a power loss drops the latest of them, some messages are delivered again.
//
// Lock order: structure_mutex_, leadership of the group commit, the catalog's mutex.
#include "server/resources/messaging/sqlite_store.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "server/resources/messaging/delivery_rules.hpp"
#include "server/resources/messaging/delivery_transaction.hpp"
#include "server/resources/messaging/group_commit.hpp"
#include "server/resources/messaging/queue_walk.hpp"
#include "server/support/random.hpp"

namespace reeve::resources {
namespace {

using sqlite::Durability;

class SqliteStore final : public MessageStore, public std::enable_shared_from_this<SqliteStore> {
 public:
  SqliteStore(const std::filesystem::path& file, Logger log, SqliteStoreOptions options)
      : file_(std::filesystem::absolute(file)),
        log_(std::move(log)),
        options_(std::move(options)),
        tables_(file),
        transaction_(
            tables_, catalog_, [this](std::uint64_t bytes) { return check_disk(bytes); }, log_),
        commits_(tables_.database(), [this](bool committed) {
          transaction_.end_transaction(committed);
          free_disk_.reset();
        }) {
    tables_.database().transact(Durability::process_crash, [this] { load(); });
  }

  void configure(const std::vector<DestinationSettings>& destinations) override {
    {
      const Lock lock{structure_mutex_};
      for (const auto& settings : destinations) {
        if (settings.kind == DestinationKind::queue && !catalog_.find(settings.name, ""))
          add_subscription(settings.name, "", true);
      }
      catalog_.configure(destinations);
    }
    catalog_.notify_readers();
  }

  std::vector<std::string> send(const std::string& destination, std::span<const OutgoingMessage> messages) override {
    std::uint64_t bytes = 0;
    for (const auto& message : messages) bytes += size_of(message.body, message.properties);
    std::vector<std::string> ids(messages.size());
    for (auto& id : ids) id = fmt::format("ID:{}-{}", id_prefix_, ++last_id_);
    change(Durability::power_loss, {destination, bytes},
           [&] { transaction_.send(destination, messages, ids, options_.clock()); });
    catalog_.count_sent(destination, messages.size());
    return ids;
  }

  std::unique_ptr<MessageReader> subscribe(const std::string& destination, const std::string& name, bool durable,
                                           std::function<void()> on_change) override {
    const Lock lock{structure_mutex_};
    const bool is_queue = settings_of(destination)->kind == DestinationKind::queue;
    // A subscription without a name gets a random one, so it is not shared. It cannot be durable, since nobody could
    // find it again.
    const std::string subscription_name = is_queue ? "" : name.empty() ? "unnamed-" + random_hex(4) : name;
    durable = is_queue || (durable && !name.empty());

    const auto callback = std::make_shared<const std::function<void()>>(std::move(on_change));
    auto subscription = catalog_.find(destination, subscription_name);
    const bool joined = subscription && catalog_.add_reader(*subscription, callback);
    if (!joined) {
      subscription = add_subscription(destination, subscription_name, durable);
      catalog_.add_reader(*subscription, callback);
    }
    auto reader = std::make_unique<SqliteReader>(shared_from_this(), subscription, callback);
    // Only unsubscribe() makes a subscription less durable, since that may discard its messages.
    if (joined && durable && !is_queue) set_durable(*subscription, true);
    return reader;
  }

  bool unsubscribe(const std::string& destination, const std::string& name) override {
    {
      const Lock lock{structure_mutex_};
      const auto subscription = catalog_.find(destination, name);
      if (!subscription || name.empty()) return false;
      set_durable(*subscription, false);
    }
    while (catalog_.next_retired()) change(Durability::process_crash, {}, [] {});
    return true;
  }

  void set_paused(const std::string& destination, bool paused) override {
    {
      const Lock lock{structure_mutex_};
      commits_.run(Durability::power_loss, [&] { tables_.set_paused(settings_of(destination)->name, paused); });
      catalog_.set_paused(destination, paused);
    }
    catalog_.notify_readers();
  }

  void browse(const std::string& queue, Selection& selection, Listing& listing) override {
    walk_through(queue, Durability::process_crash).browse(selection, listing);
  }

  void remove(const std::string& queue, Selection& selection, const Disposal& disposal, Removal& removal) override {
    walk_through(queue, Durability::power_loss).remove(selection, disposal, removal);
  }

  // The clock is read once, so that a queue whose messages keep expiring cannot keep the others waiting.
  void expire() override {
    const WallTime now = options_.clock();
    for (const auto& subscription : catalog_.all_subscriptions()) {
      for (bool has_found = true; has_found;) {
        change(Durability::process_crash, {}, [&] { has_found = transaction_.expire_batch(subscription, now); });
      }
    }
  }

  std::vector<DestinationStatus> status() const override { return catalog_.status(options_.clock()); }

 private:
  class SqliteReader final : public MessageReader {
   public:
    SqliteReader(std::shared_ptr<SqliteStore> store, std::shared_ptr<SubscriptionState> subscription,
                 ChangeCallback callback)
        : store_(std::move(store)), subscription_(std::move(subscription)), callback_(std::move(callback)) {}
    ~SqliteReader() override { store_->catalog_.remove_reader(*subscription_, callback_); }

    Availability available() const override {
      return store_->catalog_.available(*subscription_, store_->options_.clock());
    }

    std::optional<Delivery> take(const std::string& application) override {
      record_unrecorded();
      std::optional<Delivery> delivery;
      change(store_->catalog_.mean_message_size(*subscription_),
             [&] { delivery = store_->transaction_.take(subscription_, application, store_->options_.clock()); });
      return delivery;
    }

    void set_alone(Receipt receipt, bool alone) override {
      change(0, [&] { store_->tables_.set_alone(subscription_->id, receipt, alone); });
    }

    void acknowledge(const Delivery& delivery) override { record_or_keep(delivery, std::nullopt); }
    Duration reject(const Delivery& delivery, const DeliveryFailure& failure) override {
      return record_or_keep(delivery, failure);
    }

   private:
    void change(std::uint64_t bytes, const std::function<void()>& work) {
      store_->change(Durability::process_crash, {subscription_->destination, bytes}, work);
    }

    // These two return Redelivery::consumer_backoff.
    Duration settle(const Delivery& delivery, const std::optional<DeliveryFailure>& failure) {
      if (failure) return store_->transaction_.reject(subscription_, delivery, *failure, store_->options_.clock());
      store_->transaction_.acknowledge(subscription_, delivery);
      return {};
    }

    Duration record_or_keep(const Delivery& delivery, const std::optional<DeliveryFailure>& failure) {
      try {
        Duration pause{};
        change(delivery.message.body.size(), [&] { pause = settle(delivery, failure); });
        return pause;
      } catch (const MessagingError&) {
        store_->catalog_.keep_unrecorded(*subscription_, {{delivery, failure}});
        throw;
      }
    }

    void record_unrecorded() {
      std::vector<Settlement> settlements = store_->catalog_.take_unrecorded(*subscription_);
      if (settlements.empty()) return;
      try {
        change(0, [&] {
          for (const auto& [delivery, failure] : settlements) settle(delivery, failure);
        });
      } catch (const MessagingError&) {
        store_->catalog_.keep_unrecorded(*subscription_, std::move(settlements));
        throw;
      }
    }

    const std::shared_ptr<SqliteStore> store_;
    const std::shared_ptr<SubscriptionState> subscription_;
    const ChangeCallback callback_;
  };

  void load() {
    for (const auto& stored : tables_.load(options_.previous_crash)) {
      if (!stored.durable) {
        catalog_.retire(stored.id);
        continue;
      }
      const SubscriptionCounts counts{.backlog = stored.backlog, .next_due = tables_.next_due(stored.id)};
      catalog_.add(std::make_shared<SubscriptionState>(
          SubscriptionState{stored.id, stored.destination, stored.name, counts, true, counts}));
    }
    for (const auto& name : tables_.paused_destinations()) catalog_.set_paused(name, true);
  }

  /// Each transaction also purges one batch, so that ending a large subscription delays nobody for long.
  void change(Durability durability, GroupCommit::Cost cost, const std::function<void()>& work) {
    commits_.run(
        durability,
        [&] {
          work();
          transaction_.purge_retired();
        },
        cost);
    catalog_.notify_readers();
  }

  QueueWalk walk_through(const std::string& name, Durability durability) {
    const auto settings = catalog_.view(name).settings;
    if (settings && settings->kind == DestinationKind::topic) throw not_a_queue(name);
    auto queue = catalog_.find(name, "");
    if (!queue) throw no_such_destination(name);
    return {tables_, transaction_, std::move(queue), options_.clock,
            [this, durability](const std::function<void()>& work) { change(durability, {}, work); }};
  }

  std::shared_ptr<SubscriptionState> add_subscription(const std::string& destination,
                                                      const std::string& subscription_name, bool durable)
      REQUIRES(structure_mutex_) {
    std::int64_t id = 0;
    commits_.run(durable ? Durability::power_loss : Durability::process_crash,
                 [&] { id = tables_.add_subscription(destination, subscription_name, durable); });
    auto subscription =
        std::make_shared<SubscriptionState>(SubscriptionState{id, destination, subscription_name, {}, durable});
    catalog_.add(subscription);
    return subscription;
  }

  void set_durable(SubscriptionState& subscription, bool durable) REQUIRES(structure_mutex_) {
    commits_.run(Durability::power_loss, [&] { tables_.set_durable(subscription.id, durable); });
    catalog_.set_durable(subscription, durable);
  }

  std::shared_ptr<const DestinationSettings> settings_of(const std::string& destination) const {
    if (auto settings = catalog_.view(destination).settings) return settings;
    throw no_such_destination(destination);
  }

  /// For the commit leader. Throws MessagingError if `bytes` cannot be stored safely. Otherwise returns how many bytes
  /// are free for messages.
  std::uint64_t check_disk(std::uint64_t bytes) {
    if (!free_disk_) {
      check_file();
      // The cap keeps sums of sizes from overflowing.
      free_disk_ = std::min(options_.free_disk(file_), std::uint64_t{1} << 59);
    }
    if (*free_disk_ >= options_.disk_reserve + bytes) return *free_disk_ - options_.disk_reserve;
    throw MessagingError{MessagingError::Cause::disk_full,
                         fmt::format("the message store's disk is full: {} has {} bytes free, and {} are kept so that "
                                     "consumers can go on",
                                     file_.parent_path().string(), *free_disk_, options_.disk_reserve)};
  }

  /// A deleted file can still be read while it is open, so deliveries go on and only sends are refused.
  void check_file() {
    try {
      tables_.database().require_files_in_place();
    } catch (const sqlite::Error& error) {
      const std::string text = fmt::format("{}. Let the consumers finish, and then restart the server", error.what());
      if (!std::exchange(has_logged_lost_file_, true)) log_.error("sends are refused: {}", text);
      throw MessagingError{MessagingError::Cause::unavailable, text};
    }
  }

  const std::filesystem::path file_;
  const Logger log_;
  const SqliteStoreOptions options_;
  const std::string id_prefix_ = random_hex(8);
  std::atomic<std::uint64_t> last_id_{0};

  // Only the commit leader uses these.
  std::optional<std::uint64_t> free_disk_;  ///< measured once in each transaction
  bool has_logged_lost_file_ = false;

  Mutex structure_mutex_;  ///< for changes that are made first on disk and then in the catalog
  Catalog catalog_;
  MessageTables tables_;
  DeliveryTransaction transaction_;
  GroupCommit commits_;
};

}  // namespace

std::uint64_t free_bytes_on_disk(const std::filesystem::path& file) {
  std::error_code unknown;
  return std::filesystem::space(file, unknown).available;
}

std::shared_ptr<MessageStore> open_sqlite_message_store(const std::filesystem::path& file, Logger log,
                                                        SqliteStoreOptions options) {
  return std::make_shared<SqliteStore>(file, std::move(log), std::move(options));
}

}  // namespace reeve::resources
