#include <unistd.h>

#include <atomic>
#include <future>

#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

using namespace std::chrono_literals;
using scheduler::Limit;
using Reason = scheduler::SizingDecision::Reason;
using Pool = PoolTest;

bool has_decided(const SelfTuningPool& pool, Reason reason) {
  return std::ranges::any_of(pool.status().decisions, [&](const auto& decision) { return decision.reason == reason; });
}

/// Calls `done` from complete().
class CompletionTask final : public Task {
 public:
  explicit CompletionTask(std::function<void()> done) : done_(std::move(done)) {}
  void run() noexcept override { body(); }
  void complete() noexcept override { std::function{done_}(); }
  void refuse(const Refusal& /*refusal*/) noexcept override { ADD_FAILURE(); }
  std::string describe() const override { return "task"; }

  std::function<void()> body = [] {};

 private:
  std::function<void()> done_;
};

TEST_F(Pool, GrowsWhenWorkersBlockAndShrinksToItsMinimumWhenIdle) {
  WorkManager& shop = manager("shop");
  hold(shop, 60);
  ASSERT_TRUE(comes_to_run(shop, 60));
  gate.open();
  finish_all();
  EXPECT_GE(pool.status().threads, 60);

  pool.change({.min_threads = 3, .idle_timeout = 1ms});
  EXPECT_TRUE(eventually([&] { return workers.size() == 3; }));
  EXPECT_TRUE(has_decided(pool, Reason::grew_for_work));
  EXPECT_TRUE(has_decided(pool, Reason::shrank_idle));
  pool.change({.min_threads = 5});
  EXPECT_TRUE(eventually([&] { return workers.size() == 5; }));
}

TEST_F(Pool, AHungApplicationLeavesThreadsForOthers) {
  pool.change({.max_threads = 20});
  WorkManager& hung = manager("hung");
  hold(hung, 50);
  ASSERT_TRUE(comes_to_run(hung, 18));
  EXPECT_TRUE(ends(submit(manager("other"))));
  EXPECT_EQ(hung.why().limit, Limit::reserve);
  EXPECT_EQ(pool.status().queued, 32);
  EXPECT_TRUE(eventually([&] { return has_decided(pool, Reason::held_by_reserve); }));

  pool.change({.max_threads = 100});
  EXPECT_TRUE(comes_to_run(hung, 50));
}

TEST_F(Pool, ThreadsThatHangInAClosedWorkManagerAreReplaced) {
  pool.change({.max_threads = 4});
  WorkManager& hung = manager("hung");
  hold(hung, 4);
  ASSERT_TRUE(comes_to_run(hung, 4));
  WorkManager& mended = manager("mended");
  hold(mended, 5);
  hung.close();
  EXPECT_TRUE(comes_to_run(mended, 4));
  EXPECT_EQ(pool.status().orphaned, 4);
  EXPECT_EQ(mended.why().limit, Limit::ceiling);
  gate.open();
  EXPECT_TRUE(eventually([&] { return pool.status().threads <= 4; }));
}

TEST_F(Pool, AMinimumGetsAThreadPastTheCeiling) {
  pool.change({.max_threads = 2});
  WorkManager& hung = manager("shop");
  hold(hung, 5);
  ASSERT_TRUE(comes_to_run(hung, 2));
  const auto one = pool.make_constraint(ConstraintKind::min_threads, "one", "", {1});
  EXPECT_TRUE(ends(submit(manager("shop", {.min_threads = one}))));
}

TEST_F(Pool, AWorkManagerWaitsUntilASharedMaximumHasRoom) {
  const auto four = maximum(4);
  WorkManager& a = manager("a", {.max_threads = four});
  WorkManager& b = manager("b", {.max_threads = four});
  WorkManager& c = manager("c", {.max_threads = four});
  Gate b_may_end;
  hold(a, 3);
  submit(b, [&] { b_may_end.pass(); });
  ASSERT_TRUE(comes_to_run(a, 3) && comes_to_run(b, 1));
  Job& waiting = submit(c);
  EXPECT_EQ(c.why().limit, Limit::max_threads);
  EXPECT_EQ(c.counters().pending, 1);
  EXPECT_EQ(c.counts().max_threads, 4);
  b_may_end.open();
  EXPECT_TRUE(ends(waiting));
}

TEST_F(Pool, CompleteFindsRoomAndMayDestroyTheWorkManager) {
  const auto one = pool.make_constraint(ConstraintKind::capacity, "one", "", {1});
  auto shop = std::make_unique<WorkManager>(pool, "wm", accounts::Owner{"shop"}, WorkManagerSettings{.capacity = one});
  std::size_t rounds = 0;
  CompletionTask task{[&] {
    EXPECT_EQ(shop->counters().completed, ++rounds);
    if (rounds < 1000) {
      EXPECT_EQ(shop->submit(task), std::nullopt);
      return;
    }
    shop.reset();
    gate.open();
  }};
  ASSERT_EQ(shop->submit(task), std::nullopt);
  gate.pass();
  EXPECT_TRUE(pool.status().work_managers.empty());
}

TEST_F(Pool, TheTimeThatCompleteTakesIsNotCountedAsTheNextTasks) {
  pool.change({.max_threads = 1});
  WorkManager& sender = manager("sender");
  WorkManager& other = manager("other");
  TimePoint sent;
  CompletionTask reply{[&] {
    std::this_thread::sleep_for(20ms);
    sent = Clock::now();
  }};

  reply.body = [&] { submit(other); };
  ASSERT_EQ(sender.submit(reply), std::nullopt);
  ASSERT_TRUE(eventually([&] { return other.counters().completed == 1; }));
  const Duration charged = other.counters().thread_time;
  EXPECT_LE(charged, Clock::now() - sent);
}

TEST_F(Pool, WorkExpiresWhileItsMaximumIsStillHeld) {
  const auto one = maximum(1);
  WorkManager& holder = manager("shop", {.max_threads = one});
  hold(holder, 1);
  ASSERT_TRUE(comes_to_run(holder, 1));
  Job& late = submit(manager("shop", {.max_threads = one, .longest_wait = 5ms}), [] { ADD_FAILURE(); });
  ASSERT_TRUE(ends(late));
  EXPECT_EQ(late.refusal(), Refusal::expired);
}

TEST_F(Pool, CancellingClosingAndShuttingDownEachRefuseInTheirOwnWay) {
  WorkManager& shop = manager("shop", {.max_threads = maximum(1)});
  hold(shop, 1);
  ASSERT_TRUE(comes_to_run(shop, 1));
  Job& cancelled = submit(shop);
  Job& queued = submit(shop);
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_EQ(cancelled.refusal(), Refusal::abandoned);

  shop.set_shut_down(true);
  EXPECT_EQ(LambdaJob{}.submit_to(shop), Refusal::stuck_threads);
  EXPECT_EQ(shop.why().limit, Limit::shut_down);
  EXPECT_FALSE(queued.ended());

  shop.close();
  EXPECT_EQ(queued.refusal(), Refusal::stopped);
  EXPECT_EQ(LambdaJob{}.submit_to(shop), Refusal::stopped);
  EXPECT_EQ(shop.counters().rejected, 3);
  EXPECT_EQ(shop.counters().executing, 1);
}

TEST_F(Pool, ARetiredWorkerIsReplaced) {
  pool.change({.max_threads = 1});
  const auto library = std::make_shared<int>();
  WorkManager& shop = manager("shop");
  pid_t first = 0;
  submit(shop, [&] {
    first = ::gettid();
    Worker::current()->pin(library);
    workers.retire_holders(library.get());
  });
  EXPECT_TRUE(ends(submit(shop, [&] { EXPECT_NE(::gettid(), first); })));
  EXPECT_TRUE(eventually([&] { return library.use_count() == 1; }));
}

TEST_F(Pool, StopsGrowingWhileMemoryIsShort) {
  kernel.write("proc/meminfo", "MemTotal: 900000 kB\nMemAvailable:    1000 kB\n");
  const auto held = static_cast<std::size_t>(pool.status().cpus) + 4;
  WorkManager& shop = manager("shop");
  hold(shop, static_cast<int>(held));
  EXPECT_TRUE(eventually([&] { return shop.why().limit == Limit::memory; }));
  EXPECT_LT(shop.counters().executing, held);
  EXPECT_TRUE(has_decided(pool, Reason::held_by_memory));
  kernel.write("proc/meminfo", "MemAvailable: 800000 kB\n");
  EXPECT_TRUE(comes_to_run(shop, held));
}

TEST_F(Pool, KeepsItsWorkWhenNoThreadCanBeMade) {
  ThreadFactory hopeless{{.group = "hopeless", .stack_size = std::size_t{1} << 62}};
  SelfTuningPool starved{workers, hopeless, {}};
  WorkManager shop{starved, "wm", {"shop"}};
  LambdaJob job;
  ASSERT_EQ(job.submit_to(shop), std::nullopt);
  EXPECT_TRUE(eventually([&] { return shop.why().limit == Limit::thread_failure; }));
  EXPECT_TRUE(has_decided(starved, Reason::thread_failure));

  EXPECT_FALSE(job.ended());
  shop.close();
}

TEST_F(Pool, NoMaximumIsPassedWhileEverythingChanges) {
  const auto limit = maximum(3);
  const auto request_class = pool.make_class("class", "", scheduler::FairShare{});
  const std::array both{&manager("a", {request_class, {}, limit}), &manager("b", {{}, {}, limit})};
  std::atomic<int> running = 0;
  const auto produce = [&](WorkManager* target) {
    for (int i = 0; i < 1000; ++i) {
      submit(*target, [&] {
        EXPECT_LE(++running, 3);
        std::this_thread::yield();
        --running;
      });
    }
  };
  const auto first = std::async(std::launch::async, produce, both[0]);
  const auto second = std::async(std::launch::async, produce, both[1]);
  for (int i = 0; i < 100; ++i) {
    pool.change(limit, {1 + i % 3});
    pool.change(request_class, i % 2 == 0 ? ClassSettings{scheduler::ResponseTime{1s}} : scheduler::FairShare{i});
    both[1]->change({i % 2 == 0 ? request_class : nullptr, {}, limit});
    EXPECT_LE(pool.status().constraints.at(0).in_use, 3);
  }
  first.wait();
  second.wait();
  finish_all();
  EXPECT_EQ(pool.status().completed, 2000);
}

}  // namespace
}  // namespace reeve::threads
