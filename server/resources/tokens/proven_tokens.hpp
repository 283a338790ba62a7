// The tokens that have been found valid, so that a token's signature is checked once and not for each request.
// Thread-safe, and no call blocks. When it is full, the token that was used longest ago is forgotten.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "server/resources/tokens/token.hpp"
#include "server/support/mutex.hpp"

namespace reeve::resources {

class ProvenTokens {
 public:
  explicit ProvenTokens(std::size_t most_bytes) : most_bytes_(most_bytes) {}

  /// `checked` has a caller, and `keys` is the set that it was checked with.
  void add(std::string_view token, const CheckedToken& checked, const std::shared_ptr<const KeySet>& keys)
      EXCLUDES(mutex_);

  /// Returns null if the token is not here, has expired, or was checked with another set of keys.
  CallerRef find(std::string_view token, const std::shared_ptr<const KeySet>& keys, WallTime now) EXCLUDES(mutex_);

 private:
  struct Entry {
    std::string token;
    CallerRef caller;
    WallTime valid_until;
    std::weak_ptr<const KeySet> keys;

    std::size_t bytes() const;
  };
  using Entries = std::list<Entry>;

  void erase(Entries::iterator entry) REQUIRES(mutex_);

  const std::size_t most_bytes_;

  Mutex mutex_;
  Entries entries_ GUARDED_BY(mutex_);  ///< the one that was used last is first
  std::unordered_map<std::string_view, Entries::iterator> by_token_ GUARDED_BY(mutex_);
  std::size_t bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace reeve::resources
