// How applications share the memory and the file of passivated state.
#include <atomic>
#include <stdexcept>
#include <thread>
#include <vector>

#include "server/resources/passivation/state_cache.hpp"
#include "server/resources/passivation/state_table.hpp"
#include "server/sqlite/sqlite.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

struct Blob final : LiveState {
  explicit Blob(std::string_view given) : bytes(given) {}
  std::string save() override { return bytes; }
  std::size_t size() const override { return bytes.size(); }

  std::string bytes;
};

class StateAccounts : public ::testing::Test {
 protected:
  static constexpr StateLimits limits{.memory = 1'000'000, .storage = 10'000'000, .entry = 200'000};
  static constexpr std::size_t large = 100'000 - state_entry_overhead;

  StateAccounts() { reopen(); }
  ~StateAccounts() override { executor_->close(); }

  /// Entries age by the store's own clock, and `system_clock_step_` sets the system's clock.
  void reopen() {
    bad_.reset();
    good_.reset();
    executor_->drain();
    store_.reset();
    store_ =
        std::make_unique<StateStore>(folder_ / "state.db", limits, [this] { return wall_now() + system_clock_step_; });
    bad_ = open("bad");
    good_ = open("good");
  }

  std::unique_ptr<StateCache> open(const std::string& application) {
    const auto restore = [](std::string_view bytes) { return std::make_unique<Blob>(bytes); };
    return std::make_unique<StateCache>(*store_, application, "sessions",
                                        StateCacheSettings{.executor = executor_, .restore = restore}, time_);
  }

  static std::string create(StateCache& cache, std::size_t size) {
    return cache.create(std::make_unique<Blob>(std::string(size, 'x'))).id();
  }

  static std::string& bytes_of(const StateLease& lease) { return dynamic_cast<Blob&>(lease.value()).bytes; }

  static std::size_t size_of(StateCache& cache, const std::string& id) {
    const auto lease = cache.lease(id);
    return lease ? bytes_of(*lease).size() : 0;
  }

  std::size_t memory_used() const { return store_->statements().at(0).used; }
  std::size_t storage_used() const { return store_->statements().at(1).used; }

  TempFolder folder_;
  ManualTime time_;
  Duration system_clock_step_{};
  std::shared_ptr<ManualExecutor> executor_ = std::make_shared<ManualExecutor>();
  std::unique_ptr<StateStore> store_;
  std::unique_ptr<StateCache> bad_;
  std::unique_ptr<StateCache> good_;
};

TEST_F(StateAccounts, LargeEntriesArePassivatedLongBeforeTheCacheHasTooMany) {
  std::vector<std::string> ids(30);
  for (std::string& id : ids) {
    id = create(*bad_, large);
    ASSERT_LE(memory_used(), 900'000U);
  }
  EXPECT_EQ(bad_->counters().in_memory, 9U);
  for (const std::string& id : ids) {
    EXPECT_EQ(size_of(*bad_, id), large);
    ASSERT_LE(memory_used(), 900'000U);
  }
  for (const std::string& id : ids) bad_->remove(id);
  EXPECT_EQ(storage_used(), 0U);
}

TEST_F(StateAccounts, TheLargerBorrowerIsPassivatedAndItsNeighbourIsNot) {
  for (int count = 0; count < 9; ++count) create(*bad_, large);
  for (int count = 0; count < 30; ++count) {
    create(*good_, 10'000);
    time_.advance(1s);
    executor_->drain();
    create(*bad_, large);
    ASSERT_LE(memory_used(), limits.memory);
  }
  EXPECT_EQ(good_->counters().passivated, 0U);
  EXPECT_LE(bad_->counters().in_memory, 6U);
}

TEST_F(StateAccounts, AnApplicationThatFillsItsStorageIsRefusedAndLosesNothing) {
  std::vector<std::string> ids(90);
  for (std::string& id : ids) id = create(*bad_, large);
  EXPECT_THAT(error_of<StateRefused>([&] { create(*bad_, large); }), HasSubstr("state-storage"));
  EXPECT_THROW(bad_->lease(ids[0]).value().resize(large + 1), StateRefused);
  create(*good_, large);
  EXPECT_EQ(bad_->passivate_all(), 0U);

  reopen();
  EXPECT_EQ(storage_used(), 9'000'000U);
  EXPECT_THROW(create(*bad_, large), StateRefused);
  EXPECT_EQ(size_of(*bad_, ids[0]), large);
  bad_->remove(ids[0]);
  EXPECT_NO_THROW(create(*bad_, large));
}

TEST_F(StateAccounts, AValueThatGrewUnseenPastTheShareIsWrittenOnlyAtTheEnd) {
  const std::string id = create(*bad_, 10);
  bytes_of(bad_->lease(id).value()).resize(limits.storage);
  for (int count = 0; count < 8; ++count) create(*bad_, large);
  EXPECT_THAT(error_of<StateRefused>([&] { create(*bad_, large); }), HasSubstr("cannot be saved"));
  EXPECT_EQ(bad_->counters().in_memory, 1U);
  EXPECT_NO_THROW(create(*good_, 10));
  EXPECT_EQ(bad_->passivate_all(), 0U);
  EXPECT_EQ(size_of(*bad_, id), limits.storage);
}

TEST_F(StateAccounts, OneEntryHasALimit) {
  const StateLease lease = bad_->create(std::make_unique<Blob>(""));
  lease.resize(limits.entry);
  EXPECT_THAT(error_of<std::length_error>([&] { lease.resize(limits.entry + 1); }), HasSubstr("the limit is 200000"));
  EXPECT_EQ(lease.size(), limits.entry);
}

TEST_F(StateAccounts, SettingTheSystemClockAgesNoEntryNotEvenAcrossARestart) {
  const std::string on_disk = create(*good_, 10);
  good_->passivate_all();
  const std::string in_memory = create(*good_, 20);
  system_clock_step_ = 2h;
  EXPECT_EQ(size_of(*good_, in_memory), 20U);
  store_->record_clock();
  reopen();
  EXPECT_EQ(size_of(*good_, on_disk), 10U);
}

TEST_F(StateAccounts, EntriesAgeWhileTheServerIsDown) {
  const std::string id = create(*good_, 10);
  good_->passivate_all();
  system_clock_step_ = 2h;
  reopen();
  EXPECT_EQ(size_of(*good_, id), 0U);
}

/// A file as the first release wrote it, with `rows` sessions of `bad` and one of `good`.
void write_first_format(const std::filesystem::path& file, std::int64_t rows) {
  sqlite::Database database{file, {"state store", 0x52767374, 1, R"(
    CREATE TABLE states (application TEXT, kind TEXT, id TEXT, last_used INTEGER, bytes BLOB,
                         PRIMARY KEY (application, kind, id));
    CREATE INDEX states_by_age ON states (application, kind, last_used);)"}};
  database.run(
      "WITH RECURSIVE numbers (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?) INSERT INTO states "
      "SELECT iif(n = 0, 'good', 'bad'), 'sessions', printf('%032d', n), ?, CAST('saved' AS BLOB) FROM numbers",
      rows, to_stored(wall_now()));
}

TEST(StateStoreTest, OpensTheFirstFormatWhole) {
  const TempFolder folder;
  write_first_format(folder / "state.db", 3);
  for (int opening = 0; opening < 2; ++opening) {
    StateStore store{folder / "state.db"};
    EXPECT_EQ(store.table("bad", "sessions")->count(), 3U);
    EXPECT_EQ(store.table("good", "sessions")->read(std::string(32, '0')).value().bytes, "saved");
    EXPECT_EQ(store.statements().at(1).used, 4 * (5 + state_entry_overhead));
  }
}

// The store reads the system's clock at the start of each write. The test uses that to count the batches, and to slow
// them.
TEST(StateStoreTest, ANeighbourThatWaitsForTheFileGoesBetweenTwoBatchesOfADeletion) {
  const TempFolder folder;
  write_first_format(folder / "state.db", 5000);
  std::atomic<int> batches{0};
  std::atomic<bool> has_been_served{false};
  std::atomic<bool> is_dropping{false};
  StateStore store{folder / "state.db", {}, [&] {
                     if (is_dropping) {
                       ++batches;
                       if (!has_been_served) std::this_thread::sleep_for(200ms);  // a slow disk
                     }
                     return wall_now();
                   }};
  const auto good = store.table("good", "sessions");
  is_dropping = true;
  std::jthread dropping{[&] { store.drop_application("bad"); }};
  ASSERT_TRUE(eventually([&] { return batches > 0; }));
  EXPECT_TRUE(good->read(std::string(32, '0')));
  const int batches_before_the_read = batches;
  has_been_served = true;
  dropping.join();
  EXPECT_LT(batches_before_the_read, batches);
  EXPECT_EQ(store.statements().at(1).used, 5 + state_entry_overhead);
  EXPECT_FALSE(store.table("bad", "sessions")->read(std::string(31, '0') + "1"));
}

}  // namespace
}  // namespace reeve::resources
