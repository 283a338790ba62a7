// Checks HTTP Basic credentials against the domain's users. Thread-safe, and no call blocks.
//
// Hashing a password is slow on purpose, so it is done on an executor, and only once for each pair of name and
// password. The verdict is remembered under a fingerprint of that pair. The password itself is not kept.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/accounts/account_table.hpp"
#include "server/resources/users/credentials.hpp"
#include "server/resources/users/users.hpp"
#include "server/support/caller.hpp"
#include "server/threads/executor.hpp"

namespace reeve::resources {

struct Verdict {
  enum class Outcome : std::uint8_t { proven, wrong, too_busy };

  Outcome outcome = Outcome::wrong;
  CallerRef caller;  ///< set when proven
};

struct AuthenticatorLimits {
  std::size_t hashing = 1;                    ///< hashes computed at once, and so the CPUs that a flood can take
  std::size_t waiting = 256;                  ///< distinct attempts that wait for a hash
  std::size_t waiting_per_peer_and_user = 4;  ///< of those, in one application
  std::size_t sharing = 4096;                 ///< requests that wait for the same attempt
  std::size_t remembered = 16384;             ///< wrong credentials that are refused without hashing again
};

struct AuthenticatorCounters {
  std::uint64_t users = 0;
  std::uint64_t waiting = 0;
  std::uint64_t hashed = 0;
  std::uint64_t wrong = 0;
  std::uint64_t too_busy = 0;
};

class Authenticator {
 public:
  /// Called exactly once, with no lock held, on any thread and perhaps within verify(). Must not block or throw.
  using Callback = std::function<void(const Verdict&)>;

  Authenticator(Users users, std::shared_ptr<threads::Executor> executor, AuthenticatorLimits limits = {});
  /// Attempts that wait end as `too_busy`. One that is being hashed gets its verdict afterwards.
  ~Authenticator();
  Authenticator(const Authenticator&) = delete;
  Authenticator& operator=(const Authenticator&) = delete;

  /// The verdict, if it is known without hashing.
  std::optional<Verdict> check(const Credentials& credentials);

  /// Finds the verdict, hashing the password if need be. `peer` is the client's address without its port, and
  /// `application` is the one that the request is for. They decide the attempt's place in the queue.
  void verify(Credentials credentials, std::string_view peer, Callback callback,
              const accounts::OwnerRef& application = nullptr);

  /// Users whose hash is unchanged stay proven, with their new groups.
  void replace_users(Users users);

  AuthenticatorCounters counters() const;
  accounts::Statement statement() const;

 private:
  class Core;
  std::shared_ptr<Core> core_;
};

}  // namespace reeve::resources
