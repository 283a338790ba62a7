// Batches, and statements that run without a lease.
#include <array>
#include <future>
#include <optional>

#include "tests/server/resources/data/fixtures.hpp"

namespace reeve::resources {
namespace {

using Batch = std::vector<SqlStatement>;

void check_batches(DataSource& source) {
  auto lease = source.lease("test");
  const auto count = [&] { return lease.execute("SELECT count(*) FROM t").rows.at(0); };
  const Row one{1};
  const auto results = lease.execute_batch(
      Batch{{"CREATE TABLE t (a INT PRIMARY KEY)"}, {"INSERT INTO t VALUES (?), (2)", one}, {"SELECT * FROM t"}, {""}});
  ASSERT_EQ(results.size(), 4U);
  EXPECT_EQ(results[1].rows_changed, 2U);
  EXPECT_EQ(results[2].rows, (std::vector<Row>{{1}, {2}}));
  EXPECT_THAT(lease.execute_batch({}), IsEmpty());

  const auto failure_after_insert = [&](const SqlStatement& second) {
    return failure_of([&] { lease.execute_batch(Batch{{"INSERT INTO t VALUES (3)"}, second, {"SELECT 1"}}); });
  };
  for (int round = 0; round < 3; ++round) {
    EXPECT_THAT(failure_after_insert({"INSERT INTO t VALUES (?)", one}), StartsWith("23505 statement 2 of the batch"));
    EXPECT_THAT(failure_after_insert({"SELECT ?"}), StartsWith("07001 statement 2 of the batch"));
    EXPECT_THAT(failure_after_insert({"commit"}), StartsWith("0A000 statement 2 of the batch"));
    EXPECT_THAT(failure_after_insert({" ; ; COMMIT"}), StartsWith("0A000 statement 2 of the batch"));
    EXPECT_THAT(failure_after_insert({"SELECT 1; COMMIT"}), StartsWith("42"));
    EXPECT_FALSE(lease.in_transaction());
  }
  EXPECT_EQ(count(), Row{2});

  lease.begin();
  lease.execute_batch(Batch{{"DELETE FROM t"}});
  EXPECT_EQ(count(), Row{0});
  EXPECT_THAT(failure_after_insert({"SELECT nothing"}), StartsWith("42"));
  lease.rollback();
  EXPECT_EQ(count(), Row{2});

  // Both directions hold far more than a socket's buffers do.
  const Row text{std::string(2000, 'x')};
  Batch largest(ConnectionLease::largest_batch, {"SELECT ?", text});
  EXPECT_EQ(lease.execute_batch(largest).back().rows.at(0), text);
  largest.push_back({"SELECT 1"});
  EXPECT_THAT(failure_of([&] { lease.execute_batch(largest); }), StartsWith("54000 a batch may have 10000 statements"));

  EXPECT_THAT(failure_of([&] { source.execute("test", {}, {"BEGIN; DELETE FROM t"}); }), StartsWith("40000"));
  EXPECT_EQ(source.execute("test", {}, {"SELECT count(*) FROM t"}).rows.at(0), Row{2});
}

/// `endless` runs until it is cancelled.
void check_limits_of_batch(DataSource& source, DataSourceSettings settings, const char* endless) {
  settings.statement_timeout = 1s;
  settings.max_result_size = 1024;
  source.configure(settings);
  EXPECT_THAT(failure_of([&] { source.lease("test").execute_batch(Batch{{"DELETE FROM t"}, {endless}}); }),
              StartsWith("57014"));
  EXPECT_THAT(failure_of([&] { source.lease("test").execute_batch(Batch(20, {"SELECT * FROM t"})); }),
              StartsWith("54000"));
  EXPECT_EQ(source.execute("test", {}, {"SELECT count(*) FROM t"}).rows.at(0), Row{2});
}

TEST(SqliteBatch, RunsAllItsStatementsOrNone) {
  const auto background = std::make_shared<ManualExecutor>();
  const DataSourceSettings settings{"Db", {}, {.url = "jdbc:sqlite::memory:"}};
  DataSource source{settings, background};
  check_batches(source);
  check_limits_of_batch(source, settings,
                        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n");
  background->close();
}

TEST_F(PostgresqlSource, ABatchRunsAllItsStatementsOrNone) {
  DataSource source{settings, background};
  check_batches(source);
  auto lease = source.lease("test");
  lease.execute("CREATE TABLE late (a INT REFERENCES t DEFERRABLE INITIALLY DEFERRED)");
  EXPECT_THAT(failure_of([&] { lease.execute_batch(Batch{{"INSERT INTO late VALUES (9)"}}); }), StartsWith("23503"));
  EXPECT_EQ(lease.execute("SELECT count(*) FROM late").rows.at(0), Row{0});
  check_limits_of_batch(source, settings, "SELECT pg_sleep(600)");
}

/// One connection, which the test holds until the callers that it starts are all waiting.
class SharedReads : public PostgresqlSource {
 protected:
  void SetUp() override {
    PostgresqlSource::SetUp();
    settings.max_capacity = 1;
    settings.reserve_timeout = Duration::max();
    source.emplace(settings, background);
    source->lease("test").execute("CREATE TABLE t (a INT)");
    for (const TestApplication* application : {&shop, &blog}) {
      for (const char* sql : {divide, count, write}) {
        for (int run = 0; run < 200; ++run) source->execute("test", application->borrower(), {sql, Row{1}});
      }
    }
    held = source->lease("test");
  }

  /// Gives the first value of the result, or the SQLSTATE.
  std::future<SqlValue> call(const TestApplication& application, const char* sql, std::int64_t parameter) {
    const std::size_t waiting = source->status().waiting;
    auto result = std::async(std::launch::async, [=, this, &application]() -> SqlValue {
      try {
        return source->execute("test", application.borrower(), {sql, Row{parameter}}).rows.at(0).at(0);
      } catch (const DataError& error) {
        return error.sql_state();
      }
    });
    EXPECT_TRUE(eventually([&] { return source->status().waiting > waiting; }));
    return result;
  }

  static constexpr const char* divide = "SELECT 12 / ?";
  static constexpr const char* count = "SELECT count(*) FROM t WHERE a = ?";
  static constexpr const char* write = "INSERT INTO t VALUES (?) RETURNING a";

  TestApplication shop{"shop"};
  TestApplication blog{"blog"};
  std::optional<DataSource> source;
  ConnectionLease held;
};

TEST_F(SharedReads, OnlyOneApplicationsQuickReadsShareAConnection) {
  std::array calls{call(shop, divide, 2), call(shop, write, 7),          call(blog, divide, 3),
                   call(shop, divide, 6), call(shop, "SELECT 5 + ?", 0), call(shop, count, 1)};
  held = {};
  for (std::size_t index = 0; const std::int64_t expected : {6, 7, 4, 2, 5, 400}) {
    EXPECT_EQ(calls.at(index++).get(), SqlValue{expected});
  }
  EXPECT_EQ(source->status().shared_statements, 3U);
}

TEST_F(SharedReads, AReadThatHasBecomeSlowStopsSharing) {
  held.execute("DROP TABLE t; CREATE VIEW t AS SELECT 1 a FROM pg_sleep(0.02)");
  for (int round = 0; round < 2; ++round) {
    std::array calls{call(shop, count, 1), call(shop, count, 1)};
    held = {};
    EXPECT_EQ((Row{calls[0].get(), calls[1].get()}), (Row{1, 1}));
    held = source->lease("test");
  }
  EXPECT_LE(source->status().shared_statements, 2U) << "only the first round may have shared";
}

TEST_F(SharedReads, AnErrorReachesOnlyItsOwnCaller) {
  std::array calls{call(shop, divide, 2), call(shop, divide, 0), call(shop, divide, 3)};
  held = {};
  EXPECT_EQ((Row{calls[0].get(), calls[1].get(), calls[2].get()}), (Row{6, "22012", 4}));
  EXPECT_EQ(source->status().failed_statements, 1U);
}

TEST_F(SharedReads, AReadThatWaitsForALockHoldsUpNoOther) {
  DataSource other{settings, background};
  auto locker = other.lease("test");
  locker.execute("BEGIN; LOCK TABLE t");
  std::array calls{call(shop, count, 1), call(shop, divide, 3)};
  const std::uint64_t leases = source->status().leases;
  held = {};
  ASSERT_TRUE(eventually([&] { return source->status().leases > leases + 1; })) << "the batch has been given up";
  settings.max_capacity = 2;
  source->configure(settings);
  EXPECT_EQ(calls[1].get(), SqlValue{4});
  locker.rollback();
  EXPECT_EQ(calls[0].get(), SqlValue{400});
}

TEST_F(SharedReads, StoppingOneApplicationLeavesTheOthersReads) {
  std::array calls{call(shop, divide, 2), call(blog, divide, 3), call(shop, divide, 2), call(blog, divide, 4)};
  shop.force(*source);
  held = {};
  EXPECT_EQ((Row{calls[0].get(), calls[1].get(), calls[2].get(), calls[3].get()}), (Row{"57014", 4, "57014", 3}));
}

}  // namespace
}  // namespace reeve::resources
