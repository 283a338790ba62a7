// The accounts of a resource that does not know in advance which applications will use it, such as a log file. An
// account is opened when its owner first needs it, and closed once the owner is gone and it holds nothing.
//
// Not thread-safe, like SharedResource.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <utility>

#include "server/accounts/shared_resource.hpp"

namespace reeve::accounts {

/// An owner counts as gone when the last of these has been destroyed. Null stands for the server itself.
using OwnerRef = std::shared_ptr<const Owner>;

/// `Holder` is derived from Account and has its constructor. It adds whatever the resource keeps for each owner.
template <typename Holder>
class AccountTable {
 public:
  AccountTable(Description description, std::size_t total) : resource_(std::move(description), total) {}

  Holder& of(const OwnerRef& owner) {
    const OwnerRef& known_as = owner ? owner : server_;
    Row& row = rows_.try_emplace(*known_as, resource_, *known_as).first->second;
    if (row.owner.expired()) row.owner = known_as;
    return row.holder;
  }

  template <typename Function>
  void for_each(Function function) {
    for (auto& [owner, row] : rows_) function(row.holder);
  }

  /// Account::larger_borrower(), for holders.
  template <typename Predicate>
  Holder* larger_borrower(const Holder& needy, std::size_t amount, Predicate can_give) {
    return static_cast<Holder*>(needy.larger_borrower(
        amount, [&can_give](const Account& other) { return can_give(static_cast<const Holder&>(other)); }));
  }

  void close_unused() {
    std::erase_if(rows_,
                  [](const auto& each) { return each.second.owner.expired() && each.second.holder.used() == 0; });
  }

  std::size_t used() const { return resource_.used(); }

  Statement statement() {
    close_unused();
    return resource_.statement();
  }

 private:
  struct Row {
    Row(SharedResource& resource, const Owner& name) : holder(resource, name) {}

    Holder holder;
    std::weak_ptr<const Owner> owner;
  };

  const OwnerRef server_ = std::make_shared<const Owner>();
  SharedResource resource_;
  std::map<Owner, Row> rows_;
};

}  // namespace reeve::accounts
