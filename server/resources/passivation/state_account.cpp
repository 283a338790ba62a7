#include "server/resources/passivation/state_account.hpp"

#include <utility>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

void add_bytes(accounts::Account& account, std::int64_t bytes) {
  if (bytes >= 0) {
    account.take(static_cast<std::size_t>(bytes));
  } else {
    account.give_back(static_cast<std::size_t>(-bytes));
  }
}

/// A total can be passed: entries that are in use cannot be passivated, and a bean's size shows only when it is saved.
/// The floor holds even then.
bool fits(const accounts::Account& account, std::size_t bytes) {
  return account.may_take(bytes) || account.used() + bytes <= account.floor();
}

}  // namespace

StateResources::StateResources(const StateLimits& limits)
    : limits_(limits),
      memory_({"state-memory", "bytes", "max-state-memory"}, limits.memory),
      storage_({"state-storage", "bytes", ""}, limits.storage) {}

std::vector<accounts::Statement> StateResources::statements() const {
  const Lock lock{mutex_};
  return {memory_.statement(), storage_.statement()};
}

StateAccount::StateAccount(std::shared_ptr<StateResources> resources, const std::string& application)
    : resources_(std::move(resources)) {
  const Lock lock{resources_->mutex_};
  memory_ = std::make_unique<MemoryAccount>(resources_->memory_, accounts::Owner{application});
  storage_ = std::make_unique<accounts::Account>(resources_->storage_, accounts::Owner{application});
}

StateAccount::~StateAccount() {
  const Lock lock{resources_->mutex_};
  memory_.reset();
  storage_.reset();
}

void StateAccount::add_cache(const std::shared_ptr<StateCacheCore>& cache) {
  const Lock lock{resources_->mutex_};
  memory_->caches.add(cache);
}

void StateAccount::add_in_memory(std::int64_t bytes) {
  const Lock lock{resources_->mutex_};
  add_bytes(*memory_, bytes);
  add_bytes(*storage_, bytes);
}

void StateAccount::add_on_disk(std::int64_t bytes) {
  const Lock lock{resources_->mutex_};
  add_bytes(*storage_, bytes);
}

std::optional<std::string> StateAccount::storage_refusal(std::size_t bytes) {
  const Lock lock{resources_->mutex_};
  if (fits(*storage_, bytes)) return std::nullopt;
  storage_->count_refusal();
  return fmt::format("the application's sessions and beans hold {} bytes, its whole share of state-storage ({} bytes)",
                     storage_->used(), limits().storage);
}

std::optional<StateAccount::MemoryShortage> StateAccount::memory_shortage(std::size_t bytes) {
  const Lock lock{resources_->mutex_};
  if (fits(*memory_, bytes)) return std::nullopt;

  auto* larger = static_cast<MemoryAccount*>(
      memory_->larger_borrower(bytes, [](const accounts::Account& /*other*/) { return true; }));
  MemoryAccount& gives_way = larger != nullptr ? *larger : *memory_;
  gives_way.count_refusal();
  // A tenth of the total is kept free, and the smaller borrower may use it while the larger one's entries are written.
  return MemoryShortage{gives_way.caches.living(),
                        larger != nullptr && resources_->memory_.used() + bytes <= limits().memory};
}

}  // namespace reeve::resources
