#include "server/resources/messaging/split_store.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <utility>

#include "server/support/mutex.hpp"

namespace reeve::resources {
namespace {

/// A side is an index into this: 0 for the embedded store, and 1 for the distributed one.
template <typename Each>
using OnBothSides = std::array<std::shared_ptr<Each>, 2>;

/// One consumer's reader in each store. The reader in the store that the destination has left takes nothing more, and
/// only settles the deliveries that it has already made.
class ReaderPair {
 public:
  ReaderPair(std::string destination, std::string name, bool durable, std::function<void()> on_change)
      : destination(std::move(destination)),
        name_(std::move(name)),
        durable_(durable),
        on_change_(std::move(on_change)) {}

  void switch_to(std::size_t side, MessageStore& store) EXCLUDES(mutex_) {
    std::shared_ptr<MessageReader> reader = reader_on(side);
    if (!reader) reader = store.subscribe(destination, name_, durable_, on_change_);
    const Lock lock{mutex_};
    sides_.at(side) = std::move(reader);
    side_ = side;
  }

  void notify() const { on_change_(); }

  std::size_t side() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return side_;
  }

  std::shared_ptr<MessageReader> reader_on(std::size_t side) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return sides_.at(side);
  }

  const std::string destination;

 private:
  const std::string name_;
  const bool durable_;
  const std::function<void()> on_change_;

  mutable Mutex mutex_;
  OnBothSides<MessageReader> sides_ GUARDED_BY(mutex_);
  std::size_t side_ GUARDED_BY(mutex_) = 0;
};

class SplitReader final : public MessageReader {
 public:
  explicit SplitReader(std::shared_ptr<ReaderPair> reader) : reader_(std::move(reader)) {}

  Availability available() const override { return reader_->reader_on(reader_->side())->available(); }

  std::optional<Delivery> take(const std::string& application) override {
    return reader_->reader_on(reader_->side())->take(application);
  }

  void set_alone(Receipt receipt, bool alone) override { maker_of(receipt)->set_alone(receipt, alone); }
  void acknowledge(const Delivery& delivery) override { maker_of(delivery.receipt)->acknowledge(delivery); }
  Duration reject(const Delivery& delivery, const DeliveryFailure& failure) override {
    return maker_of(delivery.receipt)->reject(delivery, failure);
  }

 private:
  std::shared_ptr<MessageReader> maker_of(Receipt receipt) const {
    return reader_->reader_on(receipt.is_distributed ? 1 : 0);
  }

  const std::shared_ptr<ReaderPair> reader_;
};

class SplitStore final : public MessageStore {
 public:
  explicit SplitStore(OnBothSides<MessageStore> stores) : stores_(std::move(stores)) {}

  void configure(const std::vector<DestinationSettings>& destinations) override {
    std::array<std::vector<DestinationSettings>, 2> parts;
    std::map<std::string, std::size_t> sides;
    for (const auto& each : destinations) parts.at(sides[each.name] = each.distributed ? 1 : 0).push_back(each);
    for (const auto& each : destinations) {
      if (each.error_destination.empty() || sides.at(each.error_destination) == sides.at(each.name)) continue;
      throw MessagingError{MessagingError::Cause::store_failed,
                           "only one of " + each.name + " and its error destination is distributed"};
    }

    std::vector<std::shared_ptr<ReaderPair>> moved;
    {
      const Lock structure{structure_mutex_};
      for (std::size_t side = 0; side < stores_.size(); ++side) stores_.at(side)->configure(parts.at(side));
      {
        const Lock lock{mutex_};
        for (const auto& [name, side] : sides) sides_[name] = side;
      }
      for (const auto& each : readers_) {
        const auto reader = each.lock();
        const auto found = reader ? sides.find(reader->destination) : sides.end();
        if (found == sides.end() || found->second == reader->side()) continue;
        reader->switch_to(found->second, *stores_.at(found->second));
        moved.push_back(reader);
      }
    }
    for (const auto& reader : moved) reader->notify();
  }

  std::vector<std::string> send(const std::string& destination, std::span<const OutgoingMessage> messages) override {
    return stores_.at(side_of(destination))->send(destination, messages);
  }

  std::unique_ptr<MessageReader> subscribe(const std::string& destination, const std::string& name, bool durable,
                                           std::function<void()> on_change) override {
    const auto reader = std::make_shared<ReaderPair>(destination, name, durable, std::move(on_change));
    const Lock structure{structure_mutex_};
    const std::size_t side = side_of(destination);
    reader->switch_to(side, *stores_.at(side));
    std::erase_if(readers_, [](const auto& each) { return each.expired(); });
    readers_.push_back(reader);
    return std::make_unique<SplitReader>(reader);
  }

  bool unsubscribe(const std::string& destination, const std::string& name) override {
    return stores_.at(side_of(destination))->unsubscribe(destination, name);
  }

  void set_paused(const std::string& destination, bool paused) override {
    stores_.at(side_of(destination))->set_paused(destination, paused);
  }

  void browse(const std::string& queue, Selection& selection, Listing& listing) override {
    stores_.at(side_of(queue))->browse(queue, selection, listing);
  }

  void remove(const std::string& queue, Selection& selection, const Disposal& disposal, Removal& removal) override {
    stores_.at(side_of(queue))->remove(queue, selection, disposal, removal);
  }

  void expire() override {
    for (const auto& store : stores_) store->expire();
  }

  std::vector<DestinationStatus> status() const override {
    std::vector<DestinationStatus> all;
    for (const auto& store : stores_) std::ranges::move(store->status(), std::back_inserter(all));
    std::ranges::sort(all, {}, [](const DestinationStatus& each) { return std::pair{each.name, !each.configured}; });
    return all;
  }

 private:
  std::size_t side_of(const std::string& destination) const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    const auto found = sides_.find(destination);
    return found != sides_.end() ? found->second : 0;
  }

  const OnBothSides<MessageStore> stores_;

  Mutex structure_mutex_;  ///< held across the stores' I/O; taken before mutex_
  std::vector<std::weak_ptr<ReaderPair>> readers_ GUARDED_BY(structure_mutex_);

  mutable Mutex mutex_;
  std::map<std::string, std::size_t> sides_ GUARDED_BY(mutex_);  ///< where each destination is, or last was
};

}  // namespace

std::shared_ptr<MessageStore> split_message_store(std::shared_ptr<MessageStore> embedded,
                                                  std::shared_ptr<MessageStore> distributed) {
  return std::make_shared<SplitStore>(OnBothSides<MessageStore>{std::move(embedded), std::move(distributed)});
}

}  // namespace reeve::resources
