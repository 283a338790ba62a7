#include "server/threads/named/pool_policy.hpp"

#include <gtest/gtest.h>

namespace reeve::threads {
namespace {

using namespace std::chrono_literals;

PoolPolicy bounded_policy(bool blocking = false) {
  return PoolPolicy{{.max_threads = 8, .core_threads = 2, .queue_length = 10, .blocking = blocking, .keep_alive = 5s}};
}

TEST(PoolPolicy, BoundedGoesThroughItsStepsInOrder) {
  const PoolPolicy policy = bounded_policy();
  EXPECT_EQ(policy.decide({.threads = 1, .busy = 0}), PoolDecision::start_thread) << "even though one is idle";
  EXPECT_EQ(policy.decide({2, 2, 9}), PoolDecision::enqueue);
  EXPECT_EQ(policy.decide({2, 2, 10}), PoolDecision::start_thread);
  EXPECT_EQ(policy.decide({8, 8, 10}), PoolDecision::reject);
  EXPECT_EQ(bounded_policy(true).decide({8, 8, 10}), PoolDecision::block);
}

TEST(PoolPolicy, ATaskThatAFreeThreadWillTakeLeavesRoomInTheQueue) {
  EXPECT_EQ(bounded_policy().decide({8, 7, 10}), PoolDecision::enqueue);
  EXPECT_EQ(bounded_policy().decide({8, 7, 11}), PoolDecision::reject);
}

TEST(PoolPolicy, TheCoreDefaultsToTheMaximumAndRaisesIt) {
  EXPECT_EQ(PoolPolicy({.max_threads = 4}).core_threads, 4U);
  EXPECT_EQ(PoolPolicy({.max_threads = 4, .core_threads = 6}).max_threads, 6U);
}

TEST(PoolPolicy, NothingIsQueuedWithoutAThreadToRunIt) {
  EXPECT_EQ(PoolPolicy({.max_threads = 4, .core_threads = 0}).decide({}), PoolDecision::start_thread);
  EXPECT_EQ(PoolPolicy({.kind = PoolKind::unbounded, .max_threads = 0}).decide({}), PoolDecision::reject);
}

TEST(PoolPolicy, QueuelessPrefersAnIdleThread) {
  const PoolPolicy policy{{.kind = PoolKind::queueless, .max_threads = 2}};
  EXPECT_EQ(policy.decide({1, 0, 0}), PoolDecision::enqueue);
  EXPECT_EQ(policy.decide({1, 0, 1}), PoolDecision::start_thread);
  EXPECT_EQ(policy.decide({2, 2, 0}), PoolDecision::reject);
  EXPECT_EQ(PoolPolicy({.kind = PoolKind::queueless, .max_threads = 2, .blocking = true}).decide({2, 2, 0}),
            PoolDecision::block);
}

TEST(PoolPolicy, UnboundedAndScheduledAlwaysHaveRoomAndKeepTheirThreads) {
  for (const PoolKind kind : {PoolKind::unbounded, PoolKind::scheduled}) {
    const PoolPolicy policy{{.kind = kind, .max_threads = 2, .keep_alive = 5s}};
    EXPECT_EQ(policy.decide({1, 0, 0}), PoolDecision::start_thread);
    EXPECT_EQ(policy.decide({2, 2, 1'000'000}), PoolDecision::enqueue);
    EXPECT_EQ(policy.idle_allowance(2), Duration::max());
  }
}

TEST(PoolPolicy, KeepAliveSparesTheCoreUnlessAllowed) {
  EXPECT_EQ(bounded_policy().idle_allowance(3), 5s);
  EXPECT_EQ(bounded_policy().idle_allowance(2), Duration::max());
  EXPECT_EQ(PoolPolicy({.keep_alive = 5s, .allow_core_timeout = true}).idle_allowance(1), 5s);
  EXPECT_EQ(PoolPolicy({.max_threads = 4, .core_threads = 1}).idle_allowance(4), Duration::max());
}

TEST(PoolPolicy, NamesTheLimitThatBinds) {
  const PoolPolicy policy = bounded_policy();
  EXPECT_EQ(policy.limit({2, 1, 0}), PoolLimit::none);
  EXPECT_EQ(policy.limit({2, 2, 3}), PoolLimit::core_threads);
  EXPECT_EQ(policy.limit({8, 8, 3}), PoolLimit::max_threads);
  EXPECT_EQ(policy.limit({8, 8, 10}), PoolLimit::full);
}

}  // namespace
}  // namespace reeve::threads
