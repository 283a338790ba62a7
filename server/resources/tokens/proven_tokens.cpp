#include "server/resources/tokens/proven_tokens.hpp"

#include <iterator>

namespace reeve::resources {

/// An estimate. The caller's names are no longer than the token that they came from.
std::size_t ProvenTokens::Entry::bytes() const {
  constexpr std::size_t nodes_and_caller = 320;
  return nodes_and_caller + 2 * token.size() + caller->groups.size() * sizeof(std::string);
}

void ProvenTokens::add(std::string_view token, const CheckedToken& checked, const std::shared_ptr<const KeySet>& keys) {
  Entries added{{std::string{token}, checked.caller, checked.valid_until, keys}};
  const Lock lock{mutex_};
  if (const auto earlier = by_token_.find(token); earlier != by_token_.end()) erase(earlier->second);
  by_token_.emplace(added.front().token, added.begin());
  bytes_ += added.front().bytes();
  entries_.splice(entries_.begin(), added);
  while (bytes_ > most_bytes_) erase(std::prev(entries_.end()));
}

CallerRef ProvenTokens::find(std::string_view token, const std::shared_ptr<const KeySet>& keys, WallTime now) {
  const Lock lock{mutex_};
  const auto found = by_token_.find(token);
  if (found == by_token_.end()) return nullptr;
  const Entries::iterator entry = found->second;
  if (now >= entry->valid_until || entry->keys.lock() != keys) {
    erase(entry);
    return nullptr;
  }
  entries_.splice(entries_.begin(), entries_, entry);
  return entry->caller;
}

void ProvenTokens::erase(Entries::iterator entry) {
  bytes_ -= entry->bytes();
  by_token_.erase(entry->token);
  entries_.erase(entry);
}

}  // namespace reeve::resources
