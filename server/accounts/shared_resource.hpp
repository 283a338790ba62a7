// The one rule by which applications share anything that can run out: connections, memory, threads, places in a queue.
//
// Each running version of an application has an account. With a total of 1,000:
//
// - An account has a floor, here 2, that no other account can take. All floors together are at most a tenth of the
//   total, and some are kept for accounts that have not been opened yet.
// - Above its floor an account borrows what is free. It must leave as much free as it already holds, up to a tenth of
//   the total. So the first account to ask for everything gets 900, and the second gets 50.
// - When an account may not take more, larger_borrower() names the account that should give something back first. The
//   caller decides what that is, since only it knows what has not started yet.
//
// Not thread-safe: the part that owns the resource guards it and its accounts with its own mutex. Nothing here starts a
// thread or reads a clock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "server/accounts/statement.hpp"

namespace reeve::accounts {

class Account;

class SharedResource {
 public:
  SharedResource(Description description, std::size_t total);
  SharedResource(const SharedResource&) = delete;
  SharedResource& operator=(const SharedResource&) = delete;

  /// If more than `total` is in use, nothing is taken back, and nothing more is given until enough has been returned.
  void set_total(std::size_t total);

  std::size_t total() const { return total_; }
  std::size_t used() const { return used_; }
  Statement statement() const;

 private:
  friend class Account;

  /// Sets the floors again, after the total or the number of accounts has changed.
  void divide_floors();
  std::size_t free() const { return total_ > used_ ? total_ - used_ : 0; }
  std::size_t headroom() const { return total_ / 10; }

  const Description description_;
  std::size_t total_;
  std::size_t used_ = 0;
  std::size_t unused_floors_ = 0;  ///< includes those kept for accounts that have not been opened
  std::vector<Account*> accounts_;
};

/// One owner's use of a resource, which outlives it. Destroying an account returns all that it still holds.
class Account {
 public:
  Account(SharedResource& resource, Owner owner);
  ~Account();
  Account(const Account&) = delete;
  Account& operator=(const Account&) = delete;

  const Owner& owner() const { return owner_; }
  std::size_t used() const { return used_; }
  std::size_t floor() const { return floor_; }

  /// The most that it may take now.
  std::size_t available() const;
  bool may_take(std::size_t amount = 1) const { return amount <= available(); }

  /// Takes `amount` if it may. Otherwise counts a refusal and returns false.
  [[nodiscard]] bool try_take(std::size_t amount = 1);

  /// Takes `amount` without asking: after may_take(), or for what is already held and cannot be refused.
  void take(std::size_t amount = 1) { set_used(used_ + amount); }

  /// Aborts if the account holds less.
  void give_back(std::size_t amount = 1);

  void count_refusal(std::size_t amount = 1) {
    ++refused_;
    last_refused_ = amount;
  }

  /// The account that should give way so that this one can take `amount`: the one that holds most, if that is more than
  /// its floor and more than this one would then hold. `can_give` leaves out accounts that have nothing to give back.
  /// Null means that this account is itself the one to be refused.
  template <typename Predicate>
  Account* larger_borrower(std::size_t amount, Predicate can_give) const {
    Account* largest = nullptr;
    for (Account* other : resource_.accounts_) {
      const bool is_larger = other->used_ > other->floor_ && other->used_ > used_ && other->used_ - used_ > amount;
      if (is_larger && (largest == nullptr || other->used_ > largest->used_) && can_give(*other)) largest = other;
    }
    return largest;
  }

  /// For a version that has left service. It keeps what it holds and may still borrow, but its floor goes to others.
  void give_up_floor();

 private:
  friend class SharedResource;

  std::size_t unused_floor() const { return floor_ > used_ ? floor_ - used_ : 0; }
  void set_used(std::size_t used);

  SharedResource& resource_;
  const Owner owner_;
  std::size_t used_ = 0;
  std::size_t floor_ = 0;
  std::uint64_t refused_ = 0;
  std::size_t last_refused_ = 0;
  bool wants_floor_ = true;
};

}  // namespace reeve::accounts
