// Hashes and checks passwords for one application's own users. Thread-safe, and every call blocks.
//
// A hash takes 16 MiB while it is computed, in the server's process. So only a few run at once, and the other callers
// wait their turn.
#pragma once

#include <cstdint>
#include <string>

#include "server/support/mutex.hpp"

namespace reeve::resources {

class PasswordHasher {
 public:
  static constexpr std::uint64_t most_at_once = 4;

  /// Throws std::runtime_error unless is_hashable(password).
  std::string hash(const std::string& password) EXCLUDES(mutex_);

  /// An empty hash matches nothing, but takes as long as one from hash(). Throws std::runtime_error for any other hash
  /// unless has_bounded_cost().
  bool matches(const std::string& password, const std::string& hash) EXCLUDES(mutex_);

 private:
  class Turn;

  Mutex mutex_;
  Condition turn_ended_;
  std::uint64_t turns_given_ GUARDED_BY(mutex_) = 0;
  std::uint64_t turns_ended_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::resources
