#include "server/threads/named/pool_queue.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "server/scheduler/status.hpp"

namespace reeve::threads {

void PoolEntry::note_wait(TimePoint now) const {
  task->queue_wait = std::max(now - since, Duration::zero());
  task->held_by = {.limit = found_no_room ? scheduler::Limit::max_threads : scheduler::Limit::none};
}
namespace {

/// The lowest goes first. Versions that run equally many tasks are served round-robin.
std::pair<std::size_t, std::uint64_t> rank_of(const PoolClient* client) {
  return {client->threads.used(), client->last_served};
}

}  // namespace

PoolQueue::PoolQueue(const std::string& pool)
    : threads_({"pool-threads/" + pool, "threads", "max-threads"}),
      places_({"pool-queue/" + pool, "tasks", "queue-length"}) {}

void PoolQueue::set_limits(const PoolPolicy& policy) {
  // Even with a maximum of 0, one thread finishes the tasks that have already been admitted.
  threads_.set_total(std::max<std::size_t>(policy.max_threads, 1));
  places_.set_total(policy.queue_length);
  capacity_ =
      policy.queue_length == PoolPolicy::unlimited ? PoolPolicy::unlimited : policy.max_threads + policy.queue_length;
  has_bounded_queue_ = policy.queue_length > 0 && policy.queue_length != PoolPolicy::unlimited;
}

PoolClient& PoolQueue::add_client(const accounts::Owner& owner) {
  const auto found = std::ranges::find(clients_, owner, &PoolClient::owner);
  PoolClient& client = found != clients_.end() ? *found : clients_.emplace_back(owner, threads_, places_);
  ++client.executors;
  client.is_closed = false;
  update_sharing();
  return client;
}

void PoolQueue::remove_client(PoolClient& client) {
  --client.executors;
  clients_.remove_if([](const PoolClient& each) { return each.executors == 0; });
  update_sharing();
}

void PoolQueue::close_client(PoolClient& client) {
  client.is_closed = true;
  update_sharing();
}

/// An application that has the pool to itself can use all that the operator has declared.
void PoolQueue::update_sharing() {
  const std::string* first_application = nullptr;
  is_shared_ = false;
  for (PoolClient& client : clients_) {
    client.threads.set_has_floor(!client.is_closed);
    client.places.set_has_floor(!client.is_closed);
    if (client.is_closed) continue;
    if (first_application == nullptr) first_application = &client.owner.application;
    is_shared_ = is_shared_ || client.owner.application != *first_application;
  }
  threads_.set_shared(is_shared_);
  places_.set_shared(is_shared_);
}

void PoolQueue::push(PoolClient& client, const PoolEntry& entry) {
  client.queued.push_back(entry);
  if (entry.holds_place) client.places.take();
  ++size_;
}

std::optional<PoolEntry> PoolQueue::pop() {
  PoolClient* next = nullptr;
  for (PoolClient& client : clients_) {
    if (client.queued.empty() || (is_shared_ && client.threads.room() == 0)) continue;
    if (next == nullptr || rank_of(&client) < rank_of(next)) next = &client;
  }
  if (next == nullptr) return std::nullopt;
  next->last_served = ++served_;
  return extract(*next, next->queued.begin());
}

PoolEntry PoolQueue::extract(PoolClient& client, const std::deque<PoolEntry>::iterator& entry) {
  const PoolEntry extracted = *entry;
  client.queued.erase(entry);
  if (extracted.holds_place) client.places.give_back();
  --size_;
  return extracted;
}

std::vector<PoolEntry> PoolQueue::extract_all(PoolClient& client, const PoolExecutor& executor) {
  std::vector<PoolEntry> extracted;
  while (!client.queued.empty()) extracted.push_back(extract(client, client.queued.begin()));
  const auto is_of_executor = [&executor](const PoolEntry& entry) { return entry.executor == &executor; };
  for (const PoolEntry& entry : extracted) {
    if (!is_of_executor(entry)) push(client, entry);
  }
  std::erase_if(extracted, std::not_fn(is_of_executor));
  std::ranges::copy_if(client.blocked, std::back_inserter(extracted), is_of_executor);
  std::erase_if(client.blocked, is_of_executor);
  return extracted;
}

PoolLoad PoolQueue::load(std::size_t threads, std::size_t busy) const {
  PoolLoad load{.threads = threads, .busy = busy, .queued = size_};
  if (!is_shared_) return load;
  for (const PoolClient& client : clients_) {
    load.held += client.queued.size() - std::min(client.queued.size(), client.threads.room());
  }
  return load;
}

PoolAllowance PoolQueue::allowance(const PoolClient& client) const {
  const bool has_capacity =
      client.deferred == 0 || client.threads.used() + client.queued.size() + client.deferred < capacity_;
  if (!is_shared_) return {.has_capacity = has_capacity};
  const std::size_t threads = client.threads.room();
  return {.has_thread = threads > 0,
          .has_thread_to_spare = threads > client.queued.size(),
          .has_place_in_queue = !has_bounded_queue_ || client.places.room() > 0,
          .is_idle = client.threads.used() == 0 && client.queued.empty(),
          .has_capacity = has_capacity};
}

std::vector<PoolClient*> PoolQueue::clients_with_blocked_tasks() {
  std::vector<PoolClient*> found;
  for (PoolClient& client : clients_) {
    if (!client.blocked.empty()) found.push_back(&client);
  }
  std::ranges::sort(found, {},
                    [](const PoolClient* client) { return std::pair{client->queued.size(), rank_of(client)}; });
  return found;
}

std::size_t PoolQueue::count_blocked() const {
  std::size_t count = 0;
  for (const PoolClient& client : clients_) count += client.blocked.size();
  return count;
}

std::vector<accounts::Statement> PoolQueue::statements() const {
  if (!has_bounded_queue_) return {threads_.statement()};
  return {threads_.statement(), places_.statement()};
}

}  // namespace reeve::threads
