// The order in which unproven credentials get their hash. Not thread-safe.
//
// An attempt's turn comes one after the last turn given to its peer or to its user name, so whoever floods queues
// behind themselves, and anyone else goes next. Whether a user exists plays no part, as that would give it away.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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
      : capacity_(capacity), most_per_peer_and_user_(most_per_peer_and_user) {}

  /// Returns the attempt that there is no room for, if any: this one, or one whose turn was later.
  std::shared_ptr<Attempt> push(std::shared_ptr<Attempt> attempt);

  /// Null when empty.
  std::shared_ptr<Attempt> pop();

  std::size_t size() const { return waiting_.size(); }

 private:
  const std::size_t capacity_;
  const std::size_t most_per_peer_and_user_;
  std::vector<std::shared_ptr<Attempt>> waiting_;  ///< by turn
  std::uint64_t turn_ = 0;                         ///< of the attempt that was last taken
};

}  // namespace reeve::resources
