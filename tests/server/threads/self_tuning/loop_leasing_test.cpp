#include <atomic>

#include "server/io/event_pool.hpp"
#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

/// Submits itself from the loop again and again, as a connection's requests do, until it is told that it is enough.
class Client final : public Task {
 public:
  /// `body` hears whether it runs on the thread that submitted it, and says whether to go on.
  Client(io::EventLoop& loop, Executor& executor, std::function<bool(bool)> body)
      : loop_(loop), executor_(executor), body_(std::move(body)) {}

  void call() {
    loop_.post([this] {
      submitter_ = std::this_thread::get_id();
      EXPECT_EQ(executor_.submit(*this), std::nullopt);
    });
  }

  void run() noexcept override { goes_on_ = body_(submitter_ == std::this_thread::get_id()); }
  void complete() noexcept override { goes_on_ ? call() : done.open(); }
  void refuse(const Refusal& /*refusal*/) noexcept override { ADD_FAILURE(); }
  std::string describe() const override { return "call"; }

  Gate done;

 private:
  io::EventLoop& loop_;
  Executor& executor_;
  const std::function<bool(bool)> body_;
  std::thread::id submitter_;
  bool goes_on_ = true;
};

class LoopLeasing : public PoolTest {
 protected:
  io::EventPool events{{.allows_leases = true}};
  io::EventLoop& loop = events.loop(0);
};

TEST_F(LoopLeasing, BriefWorkRunsOnTheThreadThatReadItAndIsCountedLikeAnyOther) {
  WorkManager& shop = manager("shop");
  std::uint64_t runs = 0;
  Client client{loop, shop, [&](bool on_submitter) {
                  ++runs;
                  EXPECT_EQ(io::EventLoop::current(), nullptr);
                  EXPECT_EQ(Worker::current()->executor(), &shop);
                  return !on_submitter;
                }};
  client.call();
  client.done.pass();
  EXPECT_EQ(shop.counters().completed, runs);
}

TEST_F(LoopLeasing, ALeaseHolderThatBlocksHoldsUpNeitherTheLoopNorTheWorkBehindIt) {
  WorkManager& shop = manager("shop");
  std::atomic<bool> is_blocked = false;
  Client blocker{loop, shop, [&](bool on_submitter) {
                   if (!on_submitter) return true;
                   is_blocked = true;
                   gate.pass();
                   return false;
                 }};
  int runs_since = 0;
  Client other{loop, shop, [&](bool) { return !is_blocked || ++runs_since < 100; }};
  blocker.call();
  other.call();
  other.done.pass();
  EXPECT_TRUE(comes_to_run(shop, 1));
  gate.open();
  blocker.done.pass();
}

TEST_F(LoopLeasing, ALeaseHolderKeepsToAMaximum) {
  WorkManager& shop = manager("shop", {.max_threads = maximum(1)});
  std::atomic<int> inside = 0;
  std::atomic<int> leased_runs = 0;
  std::deque<Client> clients;
  while (clients.size() < 4) {
    clients.emplace_back(loop, shop, [&](bool on_submitter) {
      EXPECT_EQ(++inside, 1);
      leased_runs += static_cast<int>(on_submitter);
      --inside;
      return leased_runs < 200;
    });
    clients.back().call();
  }
  for (Client& client : clients) client.done.pass();
}

TEST_F(LoopLeasing, APoolAtItsCeilingSparesNoWorkerForALease) {
  pool.change({.max_threads = 1});
  int runs = 0;
  Client client{loop, manager("shop"), [&](bool on_submitter) {
                  EXPECT_FALSE(on_submitter);
                  return ++runs < 500;
                }};
  client.call();
  client.done.pass();
  EXPECT_EQ(pool.status().threads, 1);
}

}  // namespace
}  // namespace reeve::threads
