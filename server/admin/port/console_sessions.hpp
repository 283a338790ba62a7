// The console's sessions, and the tickets of `reeve console` that start them. Thread-safe. Time is an argument, and
// there is no timer: expired entries are dropped by the next lookup.
//
// A session is a bearer token that the page sends itself. A cookie would be unsafe: a browser would also send it to
// the applications' port, and with requests that other sites make.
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
  std::string password_hash;  ///< as it was at sign-in; the session ends when it changes
};

class ConsoleSessions {
 public:
  static constexpr std::chrono::minutes ticket_lifetime{10};
  static constexpr std::chrono::hours idle_timeout{12};

  std::string issue_ticket(TimePoint now) EXCLUDES(mutex_);

  /// Returns true the first time that a valid ticket is offered, and false after that.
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
