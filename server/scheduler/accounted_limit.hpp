// A limit of a pool, such as its threads, that the versions of applications share by the rule of server/accounts. This
// adds the three things that pools need beyond that rule. Not thread-safe.
//
// - Some tasks are allowed to exceed a limit, as those of a minimum-threads constraint are. They count as *excess*.
//   Excess reduces what every version may borrow, but takes nobody's floor.
// - With many versions, some have no floor. A version that holds nothing may therefore always take one free unit.
// - Sharing can be switched off, and the limit is then first come, first served.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "server/accounts/shared_resource.hpp"

namespace reeve::scheduler {

class LimitUse;

class AccountedLimit {
 public:
  explicit AccountedLimit(accounts::Description description);

  void set_total(std::size_t total);
  void set_shared(bool is_shared) { is_shared_ = is_shared; }
  bool is_full() const { return resource_.used() >= resource_.total(); }
  accounts::Statement statement() const;

 private:
  friend class LimitUse;

  accounts::SharedResource resource_;
  std::vector<const LimitUse*> uses_;
  std::size_t excess_ = 0;
  bool is_shared_ = true;
};

/// One version's use of a limit, which outlives it.
class LimitUse {
 public:
  LimitUse(AccountedLimit& limit, const accounts::Owner& owner);
  ~LimitUse();
  LimitUse(const LimitUse&) = delete;
  LimitUse& operator=(const LimitUse&) = delete;

  std::size_t used() const { return account_->used() + excess_; }

  /// How many more it may take now, if `ignored` units that are in use did not count.
  std::size_t room(std::size_t ignored = 0) const;

  /// Takes one unit, as excess if there is no room.
  void take();
  void give_back();
  void count_refusal() { account_->count_refusal(); }

  /// A version gives up its floor when it is closed, and needs it again if it is started again.
  void set_has_floor(bool has_floor);

 private:
  friend class AccountedLimit;

  std::size_t available() const;

  AccountedLimit& limit_;
  std::optional<accounts::Account> account_;  ///< never empty; it is replaced to get a floor again
  std::size_t excess_ = 0;
  bool has_floor_ = true;
};

}  // namespace reeve::scheduler
