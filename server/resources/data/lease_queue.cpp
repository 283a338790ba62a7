#include "server/resources/data/lease_queue.hpp"

#include <algorithm>
#include <utility>

namespace reeve::resources {
namespace {

/// False for the server itself and for a version that was stopped: no connection is kept free for them.
bool may_return(const Borrower& borrower) {
  return !borrower.owner.application.empty() && !borrower.cancellation.stop_requested();
}

}  // namespace

// highest-num-waiters counts only the callers that have reached the pool, so with it none is kept back.
void describe_to_scheduler(const DataSourceSettings& settings, scheduler::LeaseSource& source) {
  const bool limits_waiters = settings.max_waiters != DataSourceSettings{}.max_waiters;
  source.connections = settings.max_capacity;
  source.longest_wait = limits_waiters ? Duration{} : settings.reserve_timeout;
}

LeaseQueue::LeaseQueue(const std::string& data_source)
    : connections_({.name = "data-source/" + data_source, .unit = "connections", .setting = "max-capacity"}, 0) {}

std::size_t LeaseQueue::waiting() const {
  std::size_t count = 0;
  for (const Client& client : clients_) count += client.waiters.size();
  return count;
}

LeaseQueue::Client& LeaseQueue::client_of(const Borrower& borrower) {
  const auto found = std::ranges::find(clients_, borrower, &Client::borrower);
  if (found != clients_.end()) return *found;
  Client& client = clients_.emplace_back(connections_, borrower);
  if (!may_return(borrower)) client.account.give_up_floor();
  return client;
}

void LeaseQueue::add(Request& request) { client_of(request.borrower).waiters.push_back(&request); }

void LeaseQueue::refuse(Request& request) {
  Client& client = client_of(request.borrower);
  client.waiters.remove(&request);
  client.account.count_refusal();
  close_unused_accounts();
}

// A max-threads-constraint that names the data source lets as many requests run as there are connections. So, unlike
// other resources, a pool keeps nothing free unless a neighbour could need it.
std::size_t LeaseQueue::available_to(const Client& client) const {
  const std::size_t free = connections_.total() - std::min(connections_.used(), connections_.total());
  const bool neighbour_has_none = std::ranges::any_of(clients_, [&](const Client& other) {
    return &other != &client && other.account.used() == 0 && may_return(other.borrower);
  });
  if (!neighbour_has_none) return free;
  const std::size_t first_connection = client.account.used() == 0 && free > 0 ? 1 : 0;
  return std::max(client.account.available(), first_connection);
}

LeaseQueue::Request* LeaseQueue::grant_next() {
  const auto rank = [](const Client& client) { return std::pair{client.account.used(), client.last_turn}; };
  Client* next = nullptr;
  for (Client& client : clients_) {
    if (client.waiters.empty() || client.borrower.cancellation.stop_requested()) continue;
    if ((next == nullptr || rank(client) < rank(*next)) && available_to(client) > 0) next = &client;
  }
  if (next == nullptr) return nullptr;
  Request* request = next->waiters.front();
  next->waiters.pop_front();
  grant(*request);
  return request;
}

void LeaseQueue::grant(const Request& request) {
  Client& client = client_of(request.borrower);
  client.account.take();
  client.last_turn = ++turns_;
}

std::vector<LeaseQueue::Request*> LeaseQueue::take_shareable(const Request& granted, std::size_t most) {
  std::vector<Request*> taken;
  client_of(granted.borrower).waiters.remove_if([&](Request* waiter) {
    const bool is_taken = waiter->shareable != nullptr && taken.size() < most;
    if (is_taken) taken.push_back(waiter);
    return is_taken;
  });
  return taken;
}

void LeaseQueue::give_back(const Request& request) {
  Client& client = client_of(request.borrower);
  client.account.give_back();
  client.last_turn = ++turns_;
  close_unused_accounts();
}

LeaseQueue::Request* LeaseQueue::first_to_refuse() const {
  const auto rank = [](const Client& client) { return std::pair{client.waiters.size(), client.waiters.back()->since}; };
  const Client* longest = nullptr;
  for (const Client& client : clients_) {
    if (!client.waiters.empty() && (longest == nullptr || rank(client) > rank(*longest))) longest = &client;
  }
  return longest != nullptr ? longest->waiters.back() : nullptr;
}

std::vector<LeaseQueue::Request*> LeaseQueue::waiters() const {
  std::vector<Request*> all;
  for (const Client& client : clients_) all.insert(all.end(), client.waiters.begin(), client.waiters.end());
  return all;
}

void LeaseQueue::close_unused_accounts() {
  clients_.remove_if([](const Client& client) {
    return client.account.used() == 0 && client.waiters.empty() && !may_return(client.borrower);
  });
}

std::vector<DataSourceStatus::Client> LeaseQueue::status(TimePoint now) const {
  std::vector<DataSourceStatus::Client> all;
  all.reserve(clients_.size());
  for (const Client& client : clients_) {
    all.push_back({.owner = client.borrower.owner,
                   .held = client.account.used(),
                   .waiting = client.waiters.size(),
                   .longest_wait = client.waiters.empty() ? Duration{} : now - client.waiters.front()->since});
  }
  return all;
}

accounts::Statement LeaseQueue::statement() const {
  accounts::Statement statement = connections_.statement();
  auto row = statement.accounts.begin();
  for (const Client& client : clients_) (row++)->available = available_to(client);
  return statement;
}

}  // namespace reeve::resources
