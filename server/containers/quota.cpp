#include "server/containers/quota.hpp"

#include <sys/resource.h>

#include <algorithm>

#include <fmt/core.h>

#include "server/containers/boundary/call.hpp"

namespace reeve::containers {

void CountedResource::set_total(std::size_t total) {
  const Lock lock{mutex_};
  resource_.set_total(total);
}

std::size_t CountedResource::total() const {
  const Lock lock{mutex_};
  return resource_.total();
}

accounts::Statement CountedResource::statement() const {
  const Lock lock{mutex_};
  return resource_.statement();
}

Quota::Quota(CountedResource& resource, accounts::Owner owner) : resource_(resource) {
  const Lock lock{resource_.mutex_};
  account_ = std::make_unique<accounts::Account>(resource_.resource_, std::move(owner));
}

Quota::~Quota() {
  const Lock lock{resource_.mutex_};
  account_.reset();
}

Quota::Permit Quota::take() {
  const Lock lock{resource_.mutex_};
  if (account_->try_take()) return Permit{shared_from_this(), 1};
  throw Failure{
      REEVE_REJECTED,
      fmt::format("the application holds {} {}, its whole share of the server's {} ({} in all)", account_->used(),
                  resource_.description_.unit, resource_.description_.name, resource_.resource_.total())};
}

std::optional<Quota::Permit> Quota::try_take() {
  const Lock lock{resource_.mutex_};
  if (!account_->try_take()) return std::nullopt;
  return Permit{shared_from_this(), 1};
}

Quota::Permit Quota::take_regardless() {
  const Lock lock{resource_.mutex_};
  account_->take();
  return Permit{shared_from_this(), 1};
}

void Quota::give_up_floor() {
  const Lock lock{resource_.mutex_};
  account_->give_up_floor();
}

void Quota::give_back(std::size_t amount) {
  const Lock lock{resource_.mutex_};
  account_->give_back(amount);
}

bool Quota::Permit::grow_to(std::size_t amount) {
  if (amount <= amount_) return true;
  const Lock lock{quota_->resource_.mutex_};
  if (!quota_->account_->try_take(amount - amount_)) return false;
  amount_ = amount;
  return true;
}

std::size_t CountedResources::daemon_work_total() {
  rlim_t total = 4096;
  for (const auto kind : {RLIMIT_NOFILE, RLIMIT_NPROC}) {
    rlimit limit{};
    if (::getrlimit(kind, &limit) == 0) total = std::min(total, limit.rlim_cur / 4);
  }
  return total;
}

std::size_t CountedResources::open_files_total() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<rlim_t>(1024, limit.rlim_cur / 16);
}

Quotas::Quotas(CountedResources& resources, const accounts::Owner& owner)
    : daemon_work(std::make_shared<Quota>(resources.daemon_work, owner)),
      timers(std::make_shared<Quota>(resources.timers, owner)),
      handles(std::make_shared<Quota>(resources.handles, owner)),
      upload_disk(std::make_shared<Quota>(resources.upload_disk, owner)),
      open_files(std::make_shared<Quota>(resources.open_files, owner)) {}

void Quotas::give_up_floors() const {
  for (const auto& quota : {daemon_work, timers, handles, upload_disk, open_files}) quota->give_up_floor();
}

}  // namespace reeve::containers
