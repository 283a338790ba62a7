#include "server/accounts/shared_resource.hpp"

#include <algorithm>
#include <utility>

#include "server/support/errors.hpp"

namespace reeve::accounts {
namespace {

/// Floors are set aside for this many accounts even while fewer are open. An application that is deployed after
/// another has taken all it can then still finds its floor free.
constexpr std::size_t accounts_planned_for = 20;

}  // namespace

SharedResource::SharedResource(Description description, std::size_t total)
    : description_(std::move(description)), total_(total) {
  divide_floors();
}

void SharedResource::set_total(std::size_t total) {
  total_ = total;
  divide_floors();
}

// The floors share half of the headroom, which leaves the other half for a second borrower. They use the rest of it
// only when there are so many accounts that each gets 1. Accounts beyond that number have no floor.
void SharedResource::divide_floors() {
  const auto open = static_cast<std::size_t>(std::ranges::count(accounts_, true, &Account::wants_floor_));
  const std::size_t for_floors = headroom() / 2;
  std::size_t floors = std::min(std::max(open, std::min(accounts_planned_for, for_floors)), headroom());
  const std::size_t each = floors == 0 ? 0 : std::max<std::size_t>(for_floors / floors, 1);

  unused_floors_ = 0;
  for (Account* account : accounts_) {
    const bool has_floor = account->wants_floor_ && floors > 0;
    if (has_floor) --floors;
    account->floor_ = has_floor ? each : 0;
    unused_floors_ += account->unused_floor();
  }
  unused_floors_ += floors * each;
}

Statement SharedResource::statement() const {
  Statement statement{.resource = description_, .total = total_, .used = used_};
  for (const Account* account : accounts_) {
    statement.accounts.push_back({.owner = account->owner_,
                                  .used = account->used_,
                                  .floor = account->floor_,
                                  .available = account->available(),
                                  .refused = account->refused_,
                                  .last_refused = account->last_refused_});
  }
  return statement;
}

Account::Account(SharedResource& resource, Owner owner) : resource_(resource), owner_(std::move(owner)) {
  resource_.accounts_.push_back(this);
  resource_.divide_floors();
}

Account::~Account() {
  set_used(0);
  std::erase(resource_.accounts_, this);
  resource_.divide_floors();
}

std::size_t Account::available() const {
  const std::size_t free = resource_.free();
  const auto free_beyond = [free](std::size_t kept) { return free > kept ? free - kept : 0; };

  // After taking n, the free amount must be at least the smaller of the headroom and what the account held before its
  // last unit. These are the largest n for which each of the two holds.
  const std::size_t leaving_headroom = free_beyond(resource_.headroom());
  const std::size_t leaving_own_use = free_beyond(used_) - free_beyond(used_) / 2;
  const std::size_t leaving_floors = free_beyond(resource_.unused_floors_ - unused_floor());

  const std::size_t borrowable = std::min(std::max(leaving_headroom, leaving_own_use), leaving_floors);
  return std::max(borrowable, std::min(unused_floor(), free));
}

bool Account::try_take(std::size_t amount) {
  if (!may_take(amount)) {
    count_refusal(amount);
    return false;
  }
  take(amount);
  return true;
}

void Account::give_back(std::size_t amount) {
  REEVE_INVARIANT(amount <= used_);
  set_used(used_ - amount);
}

void Account::give_up_floor() {
  wants_floor_ = false;
  resource_.divide_floors();
}

void Account::set_used(std::size_t used) {
  resource_.used_ = resource_.used_ - used_ + used;
  resource_.unused_floors_ -= unused_floor();
  used_ = used;
  resource_.unused_floors_ += unused_floor();
}

}  // namespace reeve::accounts
