#include <latch>
#include <set>

#include "server/io/event_alarm_clock.hpp"
#include "server/resources/passivation/state_cache.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

struct Basket final : LiveState {
  explicit Basket(std::string_view text) : text(text) {}
  std::string save() override {
    if (on_save) on_save();
    return text;
  }

  std::string text;
  std::function<void()> on_save;
};

Basket& basket_of(const StateLease& lease) { return dynamic_cast<Basket&>(lease.value()); }

std::unique_ptr<LiveState> restore_basket(std::string_view bytes) { return std::make_unique<Basket>(bytes); }

class Passivation : public ::testing::Test {
 protected:
  Passivation() { restart(); }
  ~Passivation() override { executor->close(); }

  void restart() {
    cache.reset();
    executor->drain();
    store.reset();
    store = std::make_unique<StateStore>(folder / "state.db");
    cache = open("shop");
  }
  std::unique_ptr<StateCache> open(const std::string& application) {
    return std::make_unique<StateCache>(*store, application, "sessions", settings, time, Logger{}, time.wall());
  }
  std::string create(std::string_view text) { return cache->create(std::make_unique<Basket>(text)).id(); }
  std::string create_saving(std::string_view text, std::function<void()> on_save) {
    const auto lease = cache->create(std::make_unique<Basket>(text));
    basket_of(lease).on_save = std::move(on_save);
    return lease.id();
  }
  std::string read(const std::string& id) {
    const auto lease = cache->lease(id);
    return lease ? basket_of(*lease).text : "(none)";
  }
  void pass(Duration span) {
    time.advance(span);
    executor->drain();
  }

  TempFolder folder;
  ManualTime time;
  std::shared_ptr<ManualExecutor> executor = std::make_shared<ManualExecutor>();
  StateCacheSettings settings{8, 1000, 10min, 1h, executor, restore_basket};
  std::unique_ptr<StateStore> store;
  std::unique_ptr<StateCache> cache;
};

TEST_F(Passivation, TheAlarmPicksAWorkerWritesAndALeaseBringsBack) {
  EXPECT_EQ(time.pending(), 0U);
  const auto idle = create("idle");
  const auto used = create("used");
  pass(9min);
  read(used);
  time.advance(1min);
  EXPECT_EQ(cache->counters().on_disk, 0U);
  executor->drain();
  EXPECT_EQ(cache->counters().on_disk, 1U);
  EXPECT_EQ(cache->counters().in_memory, 1U);
  EXPECT_EQ(read(idle), "idle");
  EXPECT_EQ(cache->counters().on_disk, 0U);
  EXPECT_EQ(cache->counters().activated, 1U);
  EXPECT_EQ(read(std::string(32, '0')), "(none)");
}

TEST_F(Passivation, APickedEntryCanBeLeasedBeforeItsTaskRuns) {
  const auto id = create("a");
  time.advance(10min);
  ASSERT_EQ(executor->queue.size(), 1U);
  EXPECT_EQ(read(id), "a");
  executor->drain();
  EXPECT_EQ(cache->counters().passivated, 0U);
}

TEST_F(Passivation, TouchingKeepsAnEntryInMemoryAndBringsNoneBack) {
  const auto touched = create("touched");
  const auto idle = create("idle");
  pass(9min);
  EXPECT_TRUE(cache->touch(touched));
  pass(9min);
  EXPECT_FALSE(cache->touch(idle));
  EXPECT_EQ(cache->counters().in_memory, 1U);
  time.advance(1h);
  EXPECT_FALSE(cache->touch(touched)) << "it has expired, though no task has removed it yet";
}

TEST_F(Passivation, TheLeastRecentlyUsedLeaveAFullCache) {
  const auto first = create("first");
  const auto second = create("second");
  for (int i = 0; i < 6; ++i) create("filler");
  read(first);
  create("ninth");
  pass(0s);
  read(first);
  EXPECT_EQ(cache->counters().activated, 0U);
  read(second);
  EXPECT_EQ(cache->counters().activated, 1U);
}

TEST_F(Passivation, ABurstStaysBoundedWithoutTheExecutorAndUpToTheLimit) {
  settings.max_entries = 100;
  cache->configure(settings);
  std::set<std::string> ids;
  for (int i = 0; i < 100; ++i) {
    ids.insert(create("x"));
    ASSERT_LE(cache->counters().in_memory, 10U);
  }
  EXPECT_THAT(error_of<StateRefused>([&] { create("x"); }),
              HasSubstr("sessions of shop has no room for another entry: the limit of 100"));
  for (const auto& id : ids) {
    EXPECT_EQ(read(id), "x");
    ASSERT_LE(cache->counters().in_memory, 10U);
  }
  EXPECT_EQ(ids.size(), 100U);
}

TEST_F(Passivation, AbandonedEntriesExpireAndThenNothingWakes) {
  const auto stored = create("stored");
  pass(10min);
  settings.passivate_after = Duration::max();
  cache->configure(settings);
  create("in memory");
  time.advance(50min);
  EXPECT_EQ(read(stored), "(none)") << "even before the task has run";
  pass(10min);
  EXPECT_EQ(cache->counters().expired, 2U);
  EXPECT_EQ(cache->counters().in_memory + cache->counters().on_disk, 0U);
  EXPECT_EQ(time.pending(), 0U);
}

TEST_F(Passivation, SurvivesARestartButRemovedEntriesDoNot) {
  const auto kept = create("kept");
  const auto removed_live = create("live");
  const auto removed_stored = create("stored");
  EXPECT_EQ(cache->passivate_all(), 0U);
  EXPECT_TRUE(cache->lease(removed_live));
  EXPECT_TRUE(cache->remove(removed_live));
  EXPECT_TRUE(cache->remove(removed_stored));
  EXPECT_FALSE(cache->remove(removed_stored));
  restart();
  EXPECT_EQ(cache->counters().on_disk, 1U);
  EXPECT_FALSE(open("other")->lease(kept));
  EXPECT_EQ(read(kept), "kept");
  EXPECT_EQ(read(removed_live), "(none)");
  EXPECT_EQ(read(removed_stored), "(none)");
}

TEST_F(Passivation, DroppingAnApplicationAlsoDiscardsLateWrites) {
  const auto other = open("other");
  const auto others = other->create(std::make_unique<Basket>("")).id();
  other->passivate_all();
  create("early");
  cache->passivate_all();
  create("late");
  store->drop_application("shop");
  cache->passivate_all();
  EXPECT_EQ(open("shop")->counters().on_disk, 0U);
  EXPECT_TRUE(other->lease(others));
}

TEST_F(Passivation, AFailedWriteLosesNothingAndIsRetried) {
  std::vector<std::string> ids(10);
  for (auto& id : ids) id = create("safe");
  std::string refusal;
  {
    const FullDisk full;
    pass(10min);
    refusal = error_of<StateRefused>([&] { create("one too many"); });
  }
  EXPECT_THAT(refusal, HasSubstr("cannot be written out"));
  EXPECT_EQ(cache->counters().in_memory, 10U);
  pass(1s);
  EXPECT_EQ(cache->counters().on_disk, 10U);
  for (const auto& id : ids) EXPECT_EQ(read(id), "safe");
}

TEST_F(Passivation, NothingIsWrittenToADeletedFile) {
  std::vector<std::string> ids(10);
  for (auto& id : ids) id = create("safe");
  std::filesystem::remove(folder / "state.db");
  pass(10min);
  EXPECT_THAT(error_of<StateRefused>([&] { create("one too many"); }), HasSubstr("state.db has been deleted"));
  EXPECT_EQ(cache->counters().on_disk, 0U);
  for (const auto& id : ids) EXPECT_EQ(read(id), "safe");
}

TEST_F(Passivation, WhatCannotBeSavedStaysUntilItExpires) {
  const auto id = create_saving("stubborn", [] { throw std::runtime_error{"no"}; });
  create("fine");
  pass(10min);
  EXPECT_EQ(cache->counters().failed, 1U);
  EXPECT_EQ(read(id), "stubborn");
  EXPECT_EQ(cache->passivate_all(), 1U);
  pass(1h);
  EXPECT_EQ(cache->counters().expired, 2U);
}

TEST_F(Passivation, AFailedRestoreLeavesTheEntryOnDisk) {
  const auto id = create("a");
  cache->passivate_all();
  auto failing = settings;
  failing.restore = [](std::string_view) -> std::unique_ptr<LiveState> { throw std::runtime_error{"cannot read"}; };
  cache->configure(failing);
  EXPECT_EQ(error_of([&] { read(id); }), "cannot read");
  cache->configure(settings);
  EXPECT_EQ(read(id), "a");
}

TEST_F(Passivation, ARefusedTaskGoesToTheNextExecutor) {
  create("a");
  executor->capacity = 0;
  pass(10min);
  pass(0s);
  EXPECT_EQ(executor->refused, 1U);
  settings.executor = executor = std::make_shared<ManualExecutor>();
  cache->configure(settings);
  pass(0s);
  EXPECT_EQ(cache->counters().on_disk, 1U);
}

TEST_F(Passivation, ALeaseIsExclusiveAndOutlivesItsCache) {
  const auto lease = cache->create(std::make_unique<Basket>("a"));
  EXPECT_THROW(cache->lease(lease.id(), Clock::now()), StateBusy);
  EXPECT_EQ(cache->passivate_all(Clock::now()), 1U);
  cache.reset();
  EXPECT_EQ(basket_of(lease).text, "a");
}

TEST_F(Passivation, ALeaseWaitsForAWriteInProgress) {
  std::latch saving{1};
  std::latch proceed{1};
  const auto id = create_saving("a", [&] {
    saving.count_down();
    proceed.wait();
  });
  time.advance(10min);
  const std::jthread worker{[this] { executor->drain(); }};
  saving.wait();
  EXPECT_THROW(cache->lease(id, Clock::now()), StateBusy);
  proceed.count_down();
  EXPECT_EQ(read(id), "a");
  EXPECT_EQ(cache->counters().activated, 1U);
}

TEST_F(Passivation, PassivatingAllWaitsForABatchThatATaskIsWriting) {
  std::latch saving{1};
  std::latch proceed{1};
  create_saving("by the task", [&] {
    saving.count_down();
    proceed.wait();
    std::this_thread::sleep_for(100ms);  // so that it is the later of the two
  });
  time.advance(10min);
  const std::jthread worker{[this] { executor->drain(); }};
  saving.wait();
  create_saving("by the caller", [&] { proceed.count_down(); });
  EXPECT_EQ(cache->passivate_all(Clock::now()), 0U);
  EXPECT_EQ(cache->counters().on_disk, 2U);
}

TEST(PassivationRace, NoUpdateIsLost) {
  const TempFolder folder;
  io::EventPool events;
  io::EventAlarmClock alarms{events.loop(0)};
  RealPool pool{2};
  StateStore store{folder / "state.db"};
  StateCache cache{store, "shop", "beans", {2, 100, 100us, 1h, pool.lane(), restore_basket}, alarms};
  std::vector<std::string> ids(6);
  for (auto& id : ids) id = cache.create(std::make_unique<Basket>("")).id();
  std::vector<std::jthread> clients(4);
  for (auto& client : clients) {
    client = std::jthread{[&] {
      for (std::size_t i = 0; i < 50 * ids.size(); ++i) {
        if (const auto lease = cache.lease(ids[i % ids.size()])) basket_of(*lease).text += 'x';
      }
    }};
  }
  clients.clear();
  EXPECT_TRUE(eventually([&] { return cache.counters().on_disk == 6; }));
  for (const auto& id : ids) {
    const auto lease = cache.lease(id);
    EXPECT_EQ(lease ? basket_of(*lease).text.size() : 0, 200U);
  }
}

}  // namespace
}  // namespace reeve::resources
