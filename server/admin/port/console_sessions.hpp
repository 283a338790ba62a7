// The console's sessions, and the tickets of `reeve console` that start them. Thread-safe. Time is an argument, and
// nothing here has a timer: what has run out is dropped when it is next met.
//
// A session is a bearer token that the page sends itself. A cookie would also go to the applications' port, and with
// other sites' requests.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/support/clock.hpp"
#include "server/support/mutex.hpp"

namespace reeve::admin {

struct SignedIn {
  std::string user;           ///< empty for the holder of a ticket, who could use the control socket anyway
  std::string password_hash;  ///< the user's at the time; the session ends when it changes
};

class ConsoleSessions {
 public:
  static constexpr std::chrono::minutes ticket_lifetime{10};
  static constexpr std::chrono::hours idle_timeout{12};

  std::string issue_ticket(TimePoint now) EXCLUDES(mutex_);

  /// True once for each ticket.
  bool redeem(std::string_view ticket, TimePoint now) EXCLUDES(mutex_);

  /// Returns the token.
  std::string begin(SignedIn who, TimePoint now) EXCLUDES(mutex_);
  std::optional<SignedIn> resume(std::string_view token, TimePoint now) EXCLUDES(mutex_);
  void end(std::string_view token) EXCLUDES(mutex_);

  /// Ends the tickets, and the sessions that tickets began.
  void revoke_tickets() EXCLUDES(mutex_);

 private:
  struct Entry {
    std::string secret;
    TimePoint expires;
    SignedIn who;
  };

  static std::string add(std::vector<Entry>& entries, TimePoint expires, SignedIn who);

  Mutex mutex_;
  std::vector<Entry> tickets_ GUARDED_BY(mutex_);
  std::vector<Entry> sessions_ GUARDED_BY(mutex_);
};

}  // namespace reeve::admin
