// Shares connections, and the memory of request bodies and of unsent replies, between applications. It applies the rule
// of server/accounts, and chooses what the largest borrower gives back. Thread-safe.
//
// Each running version has Accounts. An exchange is charged to them from the end of its head until the last byte of its
// reply has gone. Only a Waker's mutex and an event loop's are taken under the budget's.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <boost/intrusive/list.hpp>

#include "server/accounts/shared_resource.hpp"
#include "server/http/resource.hpp"
#include "server/support/log.hpp"
#include "server/support/mutex.hpp"
#include "server/support/throttle.hpp"

namespace reeve::http {

class Charge;

class Budget : public std::enable_shared_from_this<Budget> {
 public:
  struct Totals {
    std::size_t connections = 10'000;
    std::size_t request_bodies = std::size_t{1} << 30;
    std::size_t unsent_replies = std::size_t{1} << 30;
  };

  /// It must be owned by a shared_ptr.
  Budget(const Totals& totals, Logger log);

  void set_totals(const Totals& totals) EXCLUDES(mutex_);
  std::shared_ptr<Accounts> open(const accounts::Owner& owner) EXCLUDES(mutex_);
  std::vector<accounts::Statement> statements() const EXCLUDES(mutex_);

 private:
  friend class Accounts;
  friend class Charge;
  static constexpr auto between_warnings = std::chrono::minutes(1);

  void warn_of_refusal(Resource resource, const accounts::Owner& owner) EXCLUDES(mutex_);

  const Logger log_;
  /// One for each resource, so that none hides another.
  std::array<Throttle, resource_count> warnings_{Throttle{between_warnings}, Throttle{between_warnings},
                                                 Throttle{between_warnings}};

  mutable Mutex mutex_;
  std::array<accounts::SharedResource, resource_count> resources_ GUARDED_BY(mutex_);
};

/// One exchange's part of its application's accounts. A stream has one, and reuses it for each exchange. One thread
/// uses it at a time: the exchange's owner, and once the exchange is finished the event thread. Any may call
/// taken_back().
class Charge {
 public:
  /// The first bytes of each body and of each reply are not counted, so that ordinary requests never need these
  /// accounts. The number of connections bounds them.
  static constexpr std::size_t uncounted_bytes = std::size_t{64} << 10;

  /// `on_taken_back` is called on any thread, under the budget's mutex, when another application needs the room.
  explicit Charge(std::function<void()> on_taken_back) : on_taken_back_(std::move(on_taken_back)) {}
  ~Charge() { close(); }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;

  /// Takes a connection, and checks that a body of `declared_size` could be held now. Returns the resource that is
  /// lacking, if any. If the charge is already open, moves what it holds to `accounts`, and it counts as not started
  /// again.
  std::optional<Resource> open(std::shared_ptr<Accounts> accounts, std::uint64_t declared_size);

  /// Takes over the connection that `other` holds, as started, and closes `other`.
  void transfer_from(Charge& other);

  /// As open(), for work that has started and stays so.
  std::optional<Resource> move_started(std::shared_ptr<Accounts> accounts);

  /// Holds `size` bytes of a request body or of a reply, in place of what it held. False if the account may not take
  /// them. While the charge is not open, everything is allowed.
  bool hold_bytes(Resource resource, std::size_t size);

  /// Gives back what it holds of a request body or of a reply beyond `size` bytes.
  void shrink(Resource resource, std::size_t size);

  /// From now on the connection and the body are not taken back. False if they already have been.
  bool start();

  /// If the charge has been taken back: the resource that another application needed.
  std::optional<Resource> taken_back() const;

  bool is_open() const { return accounts_ != nullptr; }

  /// False if it is not open, was refused at open(), or has been taken back.
  bool holds_connection() const { return accounts_ && !is_refused_ && !taken_back(); }

  /// Returns all that it holds. Does nothing if it is not open.
  void close();

 private:
  friend class Accounts;
  enum class Stage : std::uint8_t { waiting, started, taken_back };

  /// What the charge holds of one resource. It is in its account's list while the amount may be taken back.
  struct Holding : boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    Charge* charge = nullptr;
    std::size_t amount = 0;
  };

  std::optional<Resource> try_open(std::uint64_t declared_size);
  void move_to(std::shared_ptr<Accounts> accounts, Stage stage);
  bool try_hold_bytes(Resource resource, std::size_t wanted);

  // These need the budget's mutex.
  accounts::Account* larger_borrower(Resource resource, std::size_t amount) const;
  bool make_room(Resource resource, std::size_t amount);
  void set_amount(Resource resource, std::size_t amount);
  bool take_back(Resource resource);
  void return_all();

  const std::function<void()> on_taken_back_;
  std::shared_ptr<Accounts> accounts_;
  std::array<Holding, resource_count> holdings_;  ///< guarded by the budget's mutex
  bool is_refused_ = false;
  std::array<bool, resource_count> may_hold_bytes_{};  ///< lets shrink() skip the mutex for a small body or reply
  std::atomic<Stage> stage_{Stage::waiting};
  std::atomic<Resource> needed_{};  ///< once the stage is taken_back
};

/// One running version's account for each resource. Only the budget and its charges look inside.
class Accounts {
 public:
  Accounts(std::shared_ptr<Budget> budget, const accounts::Owner& owner);
  ~Accounts();
  Accounts(const Accounts&) = delete;
  Accounts& operator=(const Accounts&) = delete;

  /// For a version that has left service. Its replies may still be on their way.
  void give_up_floors();

 private:
  friend class Charge;

  struct Account : accounts::Account {
    using accounts::Account::Account;

    /// What could be taken back, oldest first. One that has started since is unlinked later, by make_room().
    boost::intrusive::list<Charge::Holding, boost::intrusive::constant_time_size<false>> holdings;
  };

  Account& of(Resource resource) { return *accounts_.at(static_cast<std::size_t>(resource)); }

  const std::shared_ptr<Budget> budget_;
  std::array<std::unique_ptr<Account>, resource_count> accounts_;  ///< guarded by the budget's mutex
};

}  // namespace reeve::http
