#include "server/resources/users/password_hasher.hpp"

#include <stdexcept>

#include "server/resources/users/password.hpp"
#include "server/threads/reported_wait.hpp"

namespace reeve::resources {

/// Callers get their turns in the order in which they came.
class PasswordHasher::Turn {
 public:
  explicit Turn(PasswordHasher& hasher) : hasher_(hasher) {
    const threads::ReportedWait wait{threads::WaitKind::password_hash, "passwords"};
    const Lock lock{hasher_.mutex_};
    const std::uint64_t number = hasher_.turns_given_++;
    while (number >= hasher_.turns_ended_ + most_at_once) hasher_.turn_ended_.wait(hasher_.mutex_);
  }
  ~Turn() {
    const Lock lock{hasher_.mutex_};
    ++hasher_.turns_ended_;
    hasher_.turn_ended_.notify_all();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

 private:
  PasswordHasher& hasher_;
};

std::string PasswordHasher::hash(const std::string& password) {
  if (!is_hashable(password)) throw std::runtime_error{"a password may have at most 511 bytes, and no NUL"};
  const Turn turn{*this};
  return hash_password(password);
}

bool PasswordHasher::matches(const std::string& password, const std::string& hash) {
  if (!hash.empty() && !has_bounded_cost(hash)) {
    throw std::runtime_error{"a password hash must be yescrypt with a cost of at most 7, or bcrypt with at most 14"};
  }
  if (!is_hashable(password)) return false;
  const Turn turn{*this};
  if (!hash.empty()) return password_matches(password, hash);
  hash_password(password);
  return false;
}

}  // namespace reeve::resources
