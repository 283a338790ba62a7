// Tasks whose places stay taken after they have ended, as those of deferred requests do.
#include <deque>

#include "server/threads/named/named_pool.hpp"
#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

class CapacityHolds : public PoolTest {
 protected:
  /// Runs a job to its end, and returns the hold that it took.
  CapacityHold defer_in(Executor& executor) {
    CapacityHold taken;
    EXPECT_TRUE(ends(submit(executor, [&] { taken = executor.hold_capacity(*Worker::current()->task()); })));
    return taken;
  }

  static std::optional<Refusal> refusal_of(Executor& executor) { return executor.refusal_now(LambdaJob{}); }
  ConstraintRef capacity(std::size_t count) {
    return pool.make_constraint(ConstraintKind::capacity, "room", "", {count});
  }
  std::size_t shared_capacity_used() const { return pool.statements().at(1).used; }
};

TEST_F(CapacityHolds, FillTheCapacityButNotTheMaximum) {
  WorkManager& shop = manager("shop", {.max_threads = maximum(4), .capacity = capacity(8)});
  std::deque<CapacityHold> holds(8);
  for (CapacityHold& each : holds) each = defer_in(shop);
  EXPECT_EQ(refusal_of(shop), Refusal::capacity);
  EXPECT_EQ(shop.counters().deferred, 8U);
  EXPECT_EQ(shop.counters().executing, 0U);
  EXPECT_EQ(shop.why().deferred, 8U);
  EXPECT_EQ(shop.why().in_use, 8U);
  EXPECT_EQ(shared_capacity_used(), 8U);

  holds.pop_back();
  EXPECT_EQ(refusal_of(shop), std::nullopt);
  holds.clear();
  EXPECT_EQ(shared_capacity_used(), 0U);
}

TEST_F(CapacityHolds, CountOnceWhileTheTaskRunsAndMayEndFirst) {
  WorkManager& shop = manager("shop", {.capacity = capacity(2)});
  ASSERT_TRUE(ends(submit(shop, [&] {
    Task& self = *Worker::current()->task();
    const CapacityHold first = shop.hold_capacity(self);
    EXPECT_TRUE(first);
    EXPECT_FALSE(shop.hold_capacity(self));
    EXPECT_EQ(refusal_of(shop), std::nullopt);
    EXPECT_EQ(shop.counters().deferred, 0U);
  })));
  EXPECT_EQ(shop.counters().deferred, 0U);
  EXPECT_EQ(shared_capacity_used(), 0U);
}

TEST_F(CapacityHolds, FollowAChangeOfCapacityAndStopCountingWhenClosed) {
  const ConstraintRef one = capacity(1);
  WorkManager& old_version = manager("shop");
  WorkManager& new_version = manager("shop-2", {.capacity = one});
  CapacityHold held = defer_in(old_version);
  old_version.change({.capacity = one});
  EXPECT_EQ(refusal_of(new_version), Refusal::capacity);

  old_version.close();
  EXPECT_EQ(refusal_of(new_version), std::nullopt);
  EXPECT_EQ(old_version.counters().deferred, 1U);
  held.reset();
  EXPECT_EQ(old_version.counters().deferred, 0U);
  EXPECT_EQ(pool.status().constraints.at(0).in_use, 0U);
  EXPECT_EQ(shared_capacity_used(), 0U);
}

TEST_F(CapacityHolds, FillANamedPoolForTheirOwnVersionAndGoWithAHandOff) {
  NamedPool named{workers, "batch", {.max_threads = 2, .queue_length = 1}};
  const auto shop = named.open_executor({"shop"});
  const auto blog = named.open_executor({"blog"});
  std::deque<CapacityHold> holds(3);
  for (CapacityHold& each : holds) each = defer_in(*shop);
  EXPECT_EQ(shop->counters().deferred, 3U);
  EXPECT_EQ(refusal_of(*shop), Refusal::pool_full);
  EXPECT_EQ(refusal_of(*blog), std::nullopt);

  const auto overflow = std::make_shared<WorkManager>(pool, "overflow", accounts::Owner{"shop"});
  shop->set_hand_off(overflow);
  CapacityHold handed_off = defer_in(*shop);
  EXPECT_EQ(overflow->counters().deferred, 1U);
  handed_off.reset();
  shop->set_hand_off(nullptr);

  holds.pop_back();
  EXPECT_EQ(refusal_of(*shop), std::nullopt);
}

}  // namespace
}  // namespace reeve::threads
