#include "server/resources/users/authenticator.hpp"

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <new>
#include <set>
#include <utility>
#include <vector>

#include "server/resources/users/attempt_queue.hpp"
#include "server/resources/users/password.hpp"
#include "server/support/mutex.hpp"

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

  void verify(Credentials credentials, std::string_view peer, Callback callback, const accounts::OwnerRef& application)
      EXCLUDES(mutex_) {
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
        if (const auto displaced = queue_.push(application, std::move(attempt))) refuse(*displaced, answered);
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

  accounts::Statement statement() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return queue_.statement();
  }

 private:
  /// Hashes one password. A task that went on to the next would look like a stuck thread under a steady flood.
  class HashTask final : public threads::Task {
   public:
    static void submit(const std::shared_ptr<Core>& core) {
      const auto task = std::make_shared<HashTask>(core);
      task->self_ = task;
      if (const auto refusal = core->executor_->submit(*task)) task->refuse(*refusal);
    }

    explicit HashTask(std::shared_ptr<Core> core) : core_(std::move(core)) {}

    void run() noexcept override {
      const std::shared_ptr<Attempt> attempt = core_->next_attempt();
      try {
        if (attempt) core_->check_password(*attempt);
      } catch (const std::bad_alloc&) {
        core_->give_up(*attempt);
      }
    }

    /// The next task is submitted from here, where this one no longer takes up room in the executor.
    void complete() noexcept override {
      const auto self = std::move(self_);
      core_->end_task();
      core_->start_hashing();
    }

    void refuse(const threads::Refusal& /*refusal*/) noexcept override {
      const auto self = std::move(self_);
      if (core_->end_task() == 0) core_->refuse_waiting();
    }

    std::string describe() const override { return "checking a password"; }

   private:
    const std::shared_ptr<Core> core_;
    std::shared_ptr<HashTask> self_;  ///< until it has ended
  };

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

  void start_hashing() EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      if (tasks_ >= std::min(limits_.hashing, in_flight_.size())) return;
      ++tasks_;
    }
    HashTask::submit(shared_from_this());
  }

  /// Returns the number of tasks that are left.
  std::size_t end_task() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return --tasks_;
  }

  std::shared_ptr<Attempt> next_attempt() EXCLUDES(mutex_) {
    const Lock lock{mutex_};
    return queue_.pop();
  }

  void give_up(Attempt& attempt) EXCLUDES(mutex_) {
    {
      const Lock lock{mutex_};
      in_flight_.erase(attempt.fingerprint);
    }
    for (const auto& callback : attempt.callbacks) callback({Verdict::Outcome::too_busy, nullptr});
  }

  /// An unknown user's password is checked against the hash of a known user, and always the same one. So the time that
  /// it takes does not reveal whether the user exists.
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
    // The first round only reads the hash. Hashing is repeated if the user's hash was replaced in the meantime.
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
  std::size_t tasks_ GUARDED_BY(mutex_) = 0;
  AuthenticatorCounters counters_ GUARDED_BY(mutex_);
};

Authenticator::Authenticator(Users users, std::shared_ptr<threads::Executor> executor, AuthenticatorLimits limits)
    : core_(std::make_shared<Core>(std::move(executor), limits)) {
  core_->replace_users(std::move(users));
}

Authenticator::~Authenticator() { core_->refuse_waiting(); }

std::optional<Verdict> Authenticator::check(const Credentials& credentials) { return core_->check(credentials); }

void Authenticator::verify(Credentials credentials, std::string_view peer, Callback callback,
                           const accounts::OwnerRef& application) {
  core_->verify(std::move(credentials), peer, std::move(callback), application);
}

void Authenticator::replace_users(Users users) { core_->replace_users(std::move(users)); }

AuthenticatorCounters Authenticator::counters() const { return core_->counters(); }

accounts::Statement Authenticator::statement() const { return core_->statement(); }

}  // namespace reeve::resources
