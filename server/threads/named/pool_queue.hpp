// The waiting tasks of a named pool, and how its threads and its queue are shared. Not thread-safe, and it has no
// threads.
//
// Each version of an application has a queue of its own, in order of arrival. The next task is that of the version that
// runs the fewest. While more than one application uses the pool, the versions also share its threads and the places in
// its queue by account.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "server/scheduler/accounted_limit.hpp"
#include "server/threads/named/pool_policy.hpp"
#include "server/threads/task.hpp"

namespace reeve::threads {

class PoolExecutor;
struct BlockedSubmitter;

struct PoolEntry {
  /// Call it as the task leaves the queue, whether to start or not.
  void note_wait(TimePoint now) const;

  Task* task = nullptr;
  PoolExecutor* executor = nullptr;
  TimePoint since;                        ///< when it arrived, or once it has been claimed, when it began
  BlockedSubmitter* submitter = nullptr;  ///< set if a thread is blocked until the task has been admitted
  bool found_no_room = false;
  bool holds_place = false;  ///< in the queue; false if a free thread was there for it
  bool abandoned = false;
};

/// One version's part of a pool.
struct PoolClient {
  PoolClient(const accounts::Owner& version, scheduler::AccountedLimit& pool_threads, scheduler::AccountedLimit& queue)
      : owner(version), threads(pool_threads, version), places(queue, version) {}

  const accounts::Owner owner;
  scheduler::LimitUse threads;
  scheduler::LimitUse places;
  std::deque<PoolEntry> queued;
  std::deque<PoolEntry> blocked;  ///< these found a blocking pool full, and wait outside its queue
  std::size_t deferred = 0;
  std::size_t executors = 0;
  bool is_closed = false;
  std::uint64_t last_served = 0;
};

class PoolQueue {
 public:
  explicit PoolQueue(const std::string& pool);

  void set_limits(const PoolPolicy& policy);

  /// Call these once for each executor.
  PoolClient& add_client(const accounts::Owner& owner);
  void remove_client(PoolClient& client);
  void close_client(PoolClient& client);

  void push(PoolClient& client, const PoolEntry& entry);
  /// Takes out the task that should run next, if any may.
  std::optional<PoolEntry> pop();
  /// Takes out a queued task.
  PoolEntry extract(PoolClient& client, const std::deque<PoolEntry>::iterator& entry);
  /// Takes out the queued and the blocked tasks of one executor.
  std::vector<PoolEntry> extract_all(PoolClient& client, const PoolExecutor& executor);

  /// `threads` and `busy` are passed on; the queue adds the rest.
  PoolLoad load(std::size_t threads, std::size_t busy) const;
  PoolAllowance allowance(const PoolClient& client) const;

  /// The clients that have blocked tasks, in the order in which they should get room.
  std::vector<PoolClient*> clients_with_blocked_tasks();
  std::size_t count_blocked() const;

  std::vector<accounts::Statement> statements() const;

 private:
  void update_sharing();

  scheduler::AccountedLimit threads_;
  scheduler::AccountedLimit places_;
  std::list<PoolClient> clients_;
  std::size_t capacity_ = PoolPolicy::unlimited;  ///< the threads and the places in the queue together
  std::size_t size_ = 0;
  std::uint64_t served_ = 0;
  bool is_shared_ = false;
  bool has_bounded_queue_ = false;
};

}  // namespace reeve::threads
