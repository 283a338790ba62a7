// The sign-in attempts that wait for their password to be hashed, and the order in which they are taken. Not
// thread-safe.
//
// Applications share the places in the queue through accounts, and their attempts are taken in rotation. Within one
// application each attempt gets a turn number: one more than the last that was given to its peer or to its user name.
// So the attempts of a flood queue up behind each other, and anyone else's goes ahead of them. The order does not
// depend on whether a user exists, since that would reveal it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "server/accounts/account_table.hpp"
#include "server/resources/users/authenticator.hpp"

namespace reeve::resources {

struct Attempt {
  Credentials credentials;
  Fingerprint fingerprint;
  std::string peer;
  std::vector<Authenticator::Callback> callbacks;
  std::uint64_t turn = 0;
};

class AttemptQueue {
 public:
  AttemptQueue(std::size_t capacity, std::size_t most_per_peer_and_user)
      : most_per_peer_and_user_(most_per_peer_and_user), applications_({"sign-ins", "attempts", ""}, capacity) {}

  /// Returns the attempt that there is no room for, if any. That is the last in line of the application that has most
  /// attempts waiting, and may be this one.
  std::shared_ptr<Attempt> push(const accounts::OwnerRef& application, std::shared_ptr<Attempt> attempt);

  /// Returns null if the queue is empty.
  std::shared_ptr<Attempt> pop();

  std::size_t size() const { return applications_.used(); }
  accounts::Statement statement() { return applications_.statement(); }

 private:
  struct OwnAttempts : accounts::Account {
    using Account::Account;

    std::vector<std::shared_ptr<Attempt>> waiting;  ///< in the order of their turns
    std::uint64_t current_turn = 0;                 ///< of the attempt that was last taken
    std::uint64_t last_served = 0;                  ///< the value of `taken_` then
  };

  const std::size_t most_per_peer_and_user_;
  accounts::AccountTable<OwnAttempts> applications_;
  std::uint64_t taken_ = 0;
};

}  // namespace reeve::resources
