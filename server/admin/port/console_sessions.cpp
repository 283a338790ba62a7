#include "server/admin/port/console_sessions.hpp"

#include <algorithm>

#include <openssl/crypto.h>

#include "server/support/random.hpp"

namespace reeve::admin {
namespace {

constexpr std::size_t secret_bytes = 24;
constexpr std::size_t most_for_one_user = 64;

bool same_secret(std::string_view known, std::string_view offered) {
  return known.size() == offered.size() && CRYPTO_memcmp(known.data(), offered.data(), known.size()) == 0;
}

}  // namespace

/// If the user already has too many entries, that user's oldest is dropped. So nobody can end another user's session.
std::string ConsoleSessions::add(std::vector<Entry>& entries, TimePoint expires, SignedIn who) {
  const auto is_own = [&who](const Entry& entry) { return entry.who.user == who.user; };
  if (static_cast<std::size_t>(std::ranges::count_if(entries, is_own)) >= most_for_one_user) {
    entries.erase(std::ranges::find_if(entries, is_own));
  }
  entries.push_back({random_hex(secret_bytes), expires, std::move(who)});
  return entries.back().secret;
}

std::string ConsoleSessions::issue_ticket(TimePoint now) {
  const Lock lock{mutex_};
  return add(tickets_, now + ticket_lifetime, {});
}

bool ConsoleSessions::redeem(std::string_view ticket, TimePoint now) {
  const Lock lock{mutex_};
  std::erase_if(tickets_, [now](const Entry& entry) { return entry.expires <= now; });
  return std::erase_if(tickets_, [ticket](const Entry& entry) { return same_secret(entry.secret, ticket); }) > 0;
}

std::string ConsoleSessions::begin(SignedIn who, TimePoint now) {
  const Lock lock{mutex_};
  return add(sessions_, now + idle_timeout, std::move(who));
}

std::optional<SignedIn> ConsoleSessions::resume(std::string_view token, TimePoint now) {
  const Lock lock{mutex_};
  std::erase_if(sessions_, [now](const Entry& entry) { return entry.expires <= now; });
  for (Entry& entry : sessions_) {
    if (!same_secret(entry.secret, token)) continue;
    entry.expires = now + idle_timeout;
    return entry.who;
  }
  return std::nullopt;
}

void ConsoleSessions::end(std::string_view token) {
  const Lock lock{mutex_};
  std::erase_if(sessions_, [token](const Entry& entry) { return same_secret(entry.secret, token); });
}

void ConsoleSessions::revoke_tickets() {
  const Lock lock{mutex_};
  tickets_.clear();
  std::erase_if(sessions_, [](const Entry& entry) { return entry.who.user.empty(); });
}

}  // namespace reeve::admin
