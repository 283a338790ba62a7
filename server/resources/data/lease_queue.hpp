// Decides which waiting application gets the next connection of a pool. With a max-capacity of 15:
//
// - Each running version that has asked for a connection is a client, and has an account.
// - A free connection goes to the waiting client that holds the fewest. So if one client holds all 15 and has 400
//   requests waiting, a neighbour still gets the next one that is returned.
// - A client can take all 15, unless another client holds none. Then its account's limit applies, which is 14.
//
// Not thread-safe: the pool guards it. It starts no thread and reads no clock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <vector>

#include "server/accounts/shared_resource.hpp"
#include "server/resources/data/data_source.hpp"
#include "server/scheduler/lease_bound.hpp"

namespace reeve::resources {

/// Sets what the scheduler needs to know to keep the requests for a data source in its own queues.
void describe_to_scheduler(const DataSourceSettings& settings, scheduler::LeaseSource& source);

class LeaseQueue {
 public:
  /// A request for one connection. It must stay at its address until it has been removed or given back.
  struct Request {
    Borrower borrower;
    TimePoint since;  ///< when it began to wait
    /// Set if the connection is wanted only for this statement, which may run beside others of the same client.
    const SqlStatement* shareable = nullptr;
  };

  explicit LeaseQueue(const std::string& data_source);

  void set_capacity(std::size_t capacity) { connections_.set_total(capacity); }
  std::size_t granted() const { return connections_.used(); }
  std::size_t waiting() const;

  /// Makes the request wait, behind the other requests of its client.
  void add(Request& request);
  /// Takes out a request that still waits, and counts it as refused.
  void refuse(Request& request);

  /// Takes out the request that is next and counts a connection for it. Null if no waiting request may have one.
  Request* grant_next();
  /// Counts a connection for a request that has not waited.
  void grant(const Request& request);
  /// Takes out the oldest of the requests with a shareable statement that wait at the client of `granted`.
  std::vector<Request*> take_shareable(const Request& granted, std::size_t most);
  /// Ends a request that was granted.
  void give_back(const Request& request);

  /// The request to refuse when too many wait: the newest of the client that has most waiting. If several clients have
  /// equally many, it is the newest among theirs.
  Request* first_to_refuse() const;
  std::vector<Request*> waiters() const;

  /// Closes the accounts of cancelled clients, and of the server itself, that hold nothing and wait for nothing.
  void close_unused_accounts();

  std::vector<DataSourceStatus::Client> status(TimePoint now) const;
  accounts::Statement statement() const;

 private:
  struct Client {
    Client(accounts::SharedResource& connections, const Borrower& of) : borrower(of), account(connections, of.owner) {}

    const Borrower borrower;
    accounts::Account account;
    std::list<Request*> waiters;  ///< oldest first
    std::uint64_t last_turn = 0;  ///< the value of `turns_` when it last got or returned a connection
  };

  Client& client_of(const Borrower& borrower);
  std::size_t available_to(const Client& client) const;

  accounts::SharedResource connections_;
  std::list<Client> clients_;  ///< in the order in which their accounts were opened
  std::uint64_t turns_ = 0;
};

}  // namespace reeve::resources
