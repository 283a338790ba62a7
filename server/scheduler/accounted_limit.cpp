#include "server/scheduler/accounted_limit.hpp"

#include <algorithm>
#include <utility>

namespace reeve::scheduler {

AccountedLimit::AccountedLimit(accounts::Description description) : resource_(std::move(description), 0) {}

void AccountedLimit::set_total(std::size_t total) {
  if (total != resource_.total()) resource_.set_total(total);
}

accounts::Statement AccountedLimit::statement() const {
  accounts::Statement statement = resource_.statement();
  statement.used += excess_;
  for (const LimitUse* use : uses_) {
    auto& account = *std::ranges::find(statement.accounts, use->account_->owner(), &accounts::AccountStatement::owner);
    account.used = use->used();
    account.available = use->room();
    if (!is_shared_) account.floor = 0;
  }
  return statement;
}

LimitUse::LimitUse(AccountedLimit& limit, const accounts::Owner& owner)
    : limit_(limit), account_(std::in_place, limit.resource_, owner) {
  limit_.uses_.push_back(this);
}

LimitUse::~LimitUse() { std::erase(limit_.uses_, this); }

/// What the account may take, before any excess is considered.
std::size_t LimitUse::available() const {
  if (limit_.is_full()) return 0;
  if (!limit_.is_shared_) return limit_.resource_.total() - limit_.resource_.used();
  return std::max<std::size_t>(account_->available(), account_->used() == 0 ? 1 : 0);
}

std::size_t LimitUse::room(std::size_t ignored) const {
  const std::size_t in_account = available();
  const std::size_t borrowable = in_account + ignored - std::min(in_account + ignored, limit_.excess_);
  const std::size_t unused_floor = limit_.is_shared_ ? account_->floor() - std::min(account_->floor(), used()) : 0;
  return std::max(borrowable, std::min(unused_floor, in_account));
}

void LimitUse::take() {
  if (available() > 0) {
    account_->take();
  } else {
    ++excess_;
    ++limit_.excess_;
  }
}

void LimitUse::give_back() {
  if (excess_ == 0) {
    account_->give_back();
  } else {
    --excess_;
    --limit_.excess_;
  }
}

void LimitUse::set_has_floor(bool has_floor) {
  if (std::exchange(has_floor_, has_floor) == has_floor) return;
  if (!has_floor) {
    account_->give_up_floor();
    return;
  }
  const accounts::Owner owner = account_->owner();
  const std::size_t used = account_->used();
  account_.emplace(limit_.resource_, owner).take(used);
}

}  // namespace reeve::scheduler
