// The limits of share-by, and what its keys cost, step by step.
#include <malloc.h>

#include <deque>
#include <memory>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "server/scheduler/key_text.hpp"
#include "server/scheduler/scheduler.hpp"

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

struct KeyedRequest final : Schedulable {};

class KeyLimits : public testing::Test {
 protected:
  ConstraintRef maximum(std::size_t count) {
    return scheduler.make_constraint(ConstraintKind::max_threads, "", "", {count});
  }
  ConstraintRef capacity(std::size_t count) {
    return scheduler.make_constraint(ConstraintKind::capacity, "", "", {count});
  }
  WorkManagerState& manager(WorkManagerSettings settings, int version = 1) {
    if (!settings.share_by) settings.share_by = ShareBy{};
    return scheduler.add_work_manager("api", {"shop", version}, std::move(settings));
  }

  KeyedRequest& request(const std::string& key, bool can_give_way = true) {
    KeyedRequest& made = requests.emplace_back();
    made.share_key = key;
    made.can_give_way = can_give_way;
    return made;
  }

  /// Returns how many were admitted.
  int submit(WorkManagerState& to, const std::string& key, int count = 1, bool can_give_way = true) {
    int admitted = 0;
    for (int i = 0; i < count; ++i) admitted += scheduler.admit(to, request(key, can_give_way)) ? 0 : 1;
    return admitted;
  }

  std::vector<scheduler::Run*> start_all() {
    std::vector<scheduler::Run*> started;
    while (auto* run = scheduler.start({}, refused)) started.push_back(run);
    return started;
  }

  Scheduler scheduler{{}, 1000};
  std::deque<KeyedRequest> requests;
  Refusals refused;
};

TEST_F(KeyLimits, TheKeyThatHoldsMostGivesUpItsNewestRequest) {
  WorkManagerState& api = manager({.max_threads = maximum(2), .capacity = capacity(12)});
  ASSERT_EQ(submit(api, "noisy", 9) + submit(api, "modest", 3), 12);
  start_all();
  EXPECT_EQ(submit(api, "noisy"), 0);
  EXPECT_EQ(scheduler.refusal_now(api, request("quiet")), std::nullopt);
  scheduler.expire(refused);
  EXPECT_TRUE(refused.empty());

  EXPECT_EQ(submit(api, "quiet"), 1);
  scheduler.expire(refused);
  EXPECT_THAT(refused, testing::ElementsAre(testing::FieldsAre(&requests[8], Refusal::capacity)));

  // It goes on giving way only until the two are level.
  EXPECT_EQ(submit(api, "quiet", 10), 3);
  EXPECT_EQ(scheduler.status().constraints.back().in_use, 12U);
  EXPECT_EQ(scheduler.counters(api).heaviest_keys.front().key, "noisy");
}

TEST_F(KeyLimits, AKeyAlsoGivesWayInTheQueueSizeAndInTheSharedCapacity) {
  WorkManagerState& api =
      manager({.max_threads = scheduler.make_constraint(ConstraintKind::max_threads, "", "", {1, 5})});
  EXPECT_EQ(submit(api, "noisy", 10), 6);
  EXPECT_EQ(submit(api, "quiet"), 1);
  scheduler.close(api, refused);
  EXPECT_EQ(refused.front().refusal, Refusal::queue_size);

  scheduler.change(PoolSettings{.shared_capacity = 10});
  WorkManagerState& unlimited = manager({}, 2);
  EXPECT_EQ(submit(unlimited, "noisy", 20), 10);
  EXPECT_EQ(submit(unlimited, "quiet"), 1);
  EXPECT_EQ(unlimited.counters.pending, 10U);
}

TEST_F(KeyLimits, AcceptedWorkIsNeverTakenBack) {
  WorkManagerState& api = manager({.max_threads = maximum(1), .capacity = capacity(5)});
  ASSERT_EQ(submit(api, "noisy", 5, false), 5);
  EXPECT_EQ(submit(api, "quiet"), 0);
  EXPECT_EQ(api.counters.pending, 5U);
}

TEST_F(KeyLimits, RunningWorkLeavesTheLastPlacesToOtherKeys) {
  WorkManagerState& api = manager({.capacity = capacity(20)});
  while (submit(api, "noisy") == 1) start_all();
  EXPECT_EQ(api.counters.executing, 18U);
  EXPECT_EQ(scheduler.diagnose(api).limit, Limit::key_reserve);
  EXPECT_EQ(submit(api, "quiet"), 1);
}

TEST_F(KeyLimits, ABurstThatWouldAllRunLeavesThemToo) {
  WorkManagerState& api = manager({.capacity = capacity(20)});
  EXPECT_EQ(submit(api, "noisy", 20), 18);
  start_all();
  EXPECT_EQ(submit(api, "quiet"), 1);
}

TEST_F(KeyLimits, CapacityEachCountsWaitingRunningAndDeferredWork) {
  WorkManagerState& api = manager({.share_by = ShareBy{.max_threads_each = 1, .capacity_each = 3}});
  ASSERT_EQ(submit(api, "a", 5), 3);
  scheduler::Run& first = *start_all().at(0);
  HeldPlace place{*first.task};
  scheduler.finish(first, {});
  EXPECT_EQ(start_all().size(), 1U);
  EXPECT_EQ(scheduler.admit(api, request("a")), Refusal::capacity_each);
  EXPECT_EQ(submit(api, "b"), 1);

  const Diagnosis why = scheduler.diagnose(api);
  EXPECT_EQ(why.limit, Limit::capacity_each);
  EXPECT_EQ(why.key, "a");
  EXPECT_THAT(why.counters.heaviest_keys.front(), testing::FieldsAre("a", 1, 1, 1, 3, testing::_));
  scheduler.release(api, place);
  EXPECT_EQ(scheduler.diagnose(api).limit, Limit::max_threads_each);
  EXPECT_EQ(submit(api, "a"), 1);
}

TEST_F(KeyLimits, HoldAcrossVersionsUntilTheOldOneIsClosed) {
  const WorkManagerSettings settings{.share_by = ShareBy{.max_threads_each = 2}};
  WorkManagerState& old_version = manager(settings, 1);
  WorkManagerState& new_version = manager(settings, 2);
  submit(old_version, "a", 2);
  ASSERT_EQ(start_all().size(), 2U);
  submit(new_version, "a", 3);
  EXPECT_TRUE(start_all().empty());
  scheduler.close(old_version, refused);
  EXPECT_EQ(start_all().size(), 2U);
}

TEST_F(KeyLimits, AChangeOfKeyAppliesToQueuedAndRunningWork) {
  WorkManagerState& api = manager({.share_by = ShareBy{.max_threads_each = 1}});
  for (const char* tenant : {"x", "x", "y"}) {
    KeyedRequest& made = request("same");
    made.set_context({.caller = std::make_shared<Caller>(Caller{.user = "ada", .tenant = tenant})});
    ASSERT_EQ(scheduler.admit(api, made), std::nullopt);
  }
  EXPECT_EQ(start_all().size(), 1U);
  scheduler.change(api, {.share_by = ShareBy{.source = {KeySource::Kind::tenant}, .max_threads_each = 1}});
  EXPECT_EQ(start_all().at(0)->task, &requests[2]);
  scheduler.change(api, {});
  EXPECT_EQ(start_all().at(0)->task, &requests[1]);
}

TEST_F(KeyLimits, LongKeysAreBoundedAndStayApartAndAllAreShownAsText) {
  WorkManagerState& api = manager({.share_by = ShareBy{.capacity_each = 1}});
  const std::string prefix(5000, 'k');
  EXPECT_EQ(submit(api, prefix + "1", 2) + submit(api, prefix + "2", 2), 2);
  EXPECT_EQ(scheduler.counters(api).heaviest_keys.front().key.size(), longest_key);
  EXPECT_EQ(printable_key("a\x1b\n\\\xff"), R"(a\x1b\x0a\x5c\xff)");
}

TEST_F(KeyLimits, AMillionKeysLeaveMemoryFlat) {
  WorkManagerState& api = manager({});
  KeyedRequest& reused = request("");
  const auto serve = [&](int first, int last) {
    for (int key = first; key < last; ++key) {
      reused.share_key = std::to_string(key);
      if (!scheduler.admit(api, reused)) scheduler.finish(*scheduler.start({}, refused), {});
    }
  };
  serve(0, 1000);
  const std::size_t before = ::mallinfo2().uordblks;
  serve(1000, 1'000'000);
  EXPECT_LE(::mallinfo2().uordblks, before + 4096);
  EXPECT_EQ(api.counters.completed, 1'000'000U);
  EXPECT_EQ(api.keys->size(), KeyTable::most_idle_keys);

  scheduler.advance(scheduler.now() + 11s);
  EXPECT_TRUE(scheduler.counters(api).heaviest_keys.empty());
  serve(0, 1);
  EXPECT_EQ(api.keys->size(), 1U);
}

}  // namespace
}  // namespace reeve::scheduler
