#include "server/resources/users/authenticator.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "server/resources/users/attempt_queue.hpp"
#include "server/resources/users/password.hpp"
#include "server/support/mutex.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::resources {

class Authenticator::Core : public std::enable_shared_from_this<Core> {
 public:
  Core(std::shared_ptr<threads::Executor> executor, AuthenticatorLimits limits)
      : executor_(std::move(executor)), limits_(limits), queue_(limits.waiting, limits.waiting_per_peer_and_user) {}

  std::optional<Verdict> check(const Credentials& credentials) EXCLUDES(mutex_) {
    const Fingerprint fingerprint = fingerprint_of_(credentials.user, credentials.password);
    const Lock lock{mutex_};
    return known_verdict(credentials, fingerprint);
  }

  void verify(Credentials credentials, std::string_view peer, Callback callback) EXCLUDES(mutex_) {
    const Fingerprint fingerprint = fingerprint_of_(credentials.user, credentials.password);
    Verdict verdict{Verdict::Outcome::too_busy, nullptr};
    std::vector<Callback> answered;
    {
      const Lock lock{mutex_};
      const auto same = in_flight_.find(fingerprint);
      if (auto known = known_verdict(credentials, fingerprint)) {
        verdict = std::move(*known);
        answered.push_back(std::move(callback));
      } else if (same == in_flight_.end()) {
        auto attempt = std::make_shared<Attempt>(Attempt{std::move(credentials), fingerprint, std::string{peer}});
        attempt->callbacks.push_back(std::move(callback));
        in_flight_.emplace(fingerprint, attempt);
        if (const auto displaced = queue_.push(std::move(attempt))) refuse(*displaced, answered);
      } else if (same->second->callbacks.size() < limits_.sharing) {
        same->second->callbacks.push_back(std::move(callback));
      } else {
        ++counters_.too_busy;
        answered.push_back(std::move(callback));
      }
    }
    for (const auto& each : answered) each(verdict);
    start_hashing();
  }

  void replace_users(Users users) EXCLUDES(mutex_) {
    KnownUsers known_users;
    std::vector<std::string> decoys;
    for (auto& [name, user] : users) {
      decoys.push_back(user.password_hash);
      known_users[name] = {user.password_hash, std::make_shared<const Caller>(Caller{name, std::move(user.groups)})};
    }
    const Lock lock{mutex_};
    for (auto& [name, known_user] : known_users) {
      const auto old = known_users_.find(name);
      if (old != known_users_.end() && old->second.hash == known_user.hash)
        known_user.proven_by = old->second.proven_by;
    }
    known_users_.swap(known_users);
    decoys_.swap(decoys);
    wrong_.clear();
    wrong_in_order_.clear();
  }

  void refuse_waiting() EXCLUDES(mutex_) {
    std::vector<Callback> answered;
    {
      const Lock lock{mutex_};
      while (const auto attempt = queue_.pop()) refuse(*attempt, answered);
    }
    for (const auto& each : answered) each({Verdict::Outcome::too_busy, nullptr});
  }

  AuthenticatorCounters counters() const EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    AuthenticatorCounters counters = counters_;
    counters.users = known_users_.size();
    counters.waiting = queue_.size();
    return counters;
  }

 private:
  struct KnownUser {
    std::string hash;
    CallerRef caller;
    std::optional<Fingerprint> proven_by;
  };
  using KnownUsers = std::map<std::string, KnownUser>;

  // A password that differs from a proven one is still hashed: answering it here would let anyone guess at full speed.
  std::optional<Verdict> known_verdict(const Credentials& credentials, const Fingerprint& fingerprint)
      REQUIRES(mutex_) {
    const auto known_user = known_users_.find(credentials.user);
    if (known_user != known_users_.end() && known_user->second.proven_by == fingerprint) {
      return Verdict{Verdict::Outcome::proven, known_user->second.caller};
    }
    const bool possible = !known_users_.empty() && credentials.user.size() <= 255 && is_hashable(credentials.password);
    if (possible && !wrong_.contains(fingerprint)) return std::nullopt;
    ++counters_.wrong;
    return Verdict{Verdict::Outcome::wrong, nullptr};
  }

  void refuse(Attempt& attempt, std::vector<Callback>& answered) REQUIRES(mutex_) {
    counters_.too_busy += attempt.callbacks.size();
    std::ranges::move(attempt.callbacks, std::back_inserter(answered));
    in_flight_.erase(attempt.fingerprint);
  }

  /// One task takes attempts until none is left, so it is never refused for the room that its predecessor still has.
  void start_hashing() EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      if (hashers_ >= std::min(limits_.hashing, in_flight_.size())) return;
      ++hashers_;
    }
    const auto self = shared_from_this();
    threads::submit_function(
        executor_, {}, "checking passwords",
        [self] {
          while (const auto attempt = self->next_attempt()) self->check_password(*attempt);
        },
        [self](threads::Refusal /*refusal*/) {
          if (self->lose_hasher()) self->refuse_waiting();
        });
  }

  /// True if none is left.
  bool lose_hasher() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return --hashers_ == 0;
  }

  std::shared_ptr<Attempt> next_attempt() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    auto attempt = queue_.pop();
    if (!attempt) --hashers_;
    return attempt;
  }

  /// An unknown user is tried against the hash of a known one, always the same, so that the time taken tells nothing.
  std::string hash_for(const std::string& user) const REQUIRES(mutex_) {
    if (const auto known_user = known_users_.find(user); known_user != known_users_.end())
      return known_user->second.hash;
    if (decoys_.empty()) return "";
    return decoys_[std::bit_cast<std::array<std::uint64_t, 2>>(fingerprint_of_(user, "").bytes)[0] % decoys_.size()];
  }

  void check_password(Attempt& attempt) EXCLUDES(mutex_) {
    std::string hash;
    bool matches = false;
    Verdict verdict;
    // Around again if the user's hash was replaced meanwhile.
    for (;; matches = password_matches(attempt.credentials.password, hash)) {
      const Lock lock{mutex_};
      const std::string current = hash_for(attempt.credentials.user);
      if (std::exchange(hash, current) == current) {
        verdict = record_verdict(attempt, matches);
        break;
      }
      ++counters_.hashed;
    }
    for (const auto& callback : attempt.callbacks) callback(verdict);
  }

  Verdict record_verdict(const Attempt& attempt, bool matches) REQUIRES(mutex_) {
    in_flight_.erase(attempt.fingerprint);
    if (const auto known_user = known_users_.find(attempt.credentials.user);
        matches && known_user != known_users_.end()) {
      known_user->second.proven_by = attempt.fingerprint;
      return {Verdict::Outcome::proven, known_user->second.caller};
    }
    counters_.wrong += attempt.callbacks.size();
    wrong_.insert(attempt.fingerprint);
    wrong_in_order_.push_back(attempt.fingerprint);
    if (wrong_in_order_.size() > limits_.remembered) {
      wrong_.erase(wrong_in_order_.front());
      wrong_in_order_.pop_front();
    }
    return {Verdict::Outcome::wrong, nullptr};
  }

  const std::shared_ptr<threads::Executor> executor_;
  const AuthenticatorLimits limits_;
  const Fingerprinter fingerprint_of_;

  mutable Mutex mutex_;
  KnownUsers known_users_ GUARDED_BY(mutex_);
  std::vector<std::string> decoys_ GUARDED_BY(mutex_);
  std::set<Fingerprint> wrong_ GUARDED_BY(mutex_);
  std::deque<Fingerprint> wrong_in_order_ GUARDED_BY(mutex_);
  std::map<Fingerprint, std::shared_ptr<Attempt>> in_flight_ GUARDED_BY(mutex_);  ///< waiting or being hashed
  AttemptQueue queue_ GUARDED_BY(mutex_);
  std::size_t hashers_ GUARDED_BY(mutex_) = 0;
  AuthenticatorCounters counters_ GUARDED_BY(mutex_);
};

Authenticator::Authenticator(Users users, std::shared_ptr<threads::Executor> executor, AuthenticatorLimits limits)
    : core_(std::make_shared<Core>(std::move(executor), limits)) {
  core_->replace_users(std::move(users));
}

Authenticator::~Authenticator() { core_->refuse_waiting(); }

std::optional<Verdict> Authenticator::check(const Credentials& credentials) { return core_->check(credentials); }

void Authenticator::verify(Credentials credentials, std::string_view peer, Callback callback) {
  core_->verify(std::move(credentials), peer, std::move(callback));
}

void Authenticator::replace_users(Users users) { core_->replace_users(std::move(users)); }

AuthenticatorCounters Authenticator::counters() const { return core_->counters(); }

}  // namespace reeve::resources
