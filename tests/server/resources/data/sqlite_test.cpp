// SQLite's rollbacks, errors, limits and checkpoints, and the parts of the pool that need a database.
#include "server/sqlite/sqlite.hpp"

#include <future>
#include <optional>

#include <sqlite3.h>

#include "server/resources/data/sqlite_checkpoint.hpp"
#include "tests/server/resources/data/fixtures.hpp"

namespace reeve::resources {
namespace {

const std::string endless_rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
const std::string endless_count = "SELECT count(*) FROM (" + endless_rows + ")";

class Sqlite : public ::testing::Test {
 protected:
  ~Sqlite() override { background->close(); }

  TempFolder domain;
  std::shared_ptr<ManualExecutor> background = std::make_shared<ManualExecutor>();
  DataSourceSettings settings{.name = "Db", .connection = {.url = "jdbc:sqlite:db", .base_folder = domain.path()}};
};

TEST_F(Sqlite, NothingCommitsAfterAnAutomaticRollback) {
  settings.connection.url += "?max_page_count=20";
  DataSource source{settings, background};
  auto lease = source.lease("test");
  lease.execute("CREATE TABLE t (x UNIQUE ON CONFLICT ROLLBACK)");
  const std::vector<std::function<void()>> endings{
      [&] { EXPECT_THAT(failure_of([&] { lease.commit(); }), StartsWith("40000 nothing was committed")); },
      [&] { EXPECT_THAT(failure_of([&] { lease.execute("END"); }), StartsWith("40000")); }, [&] { lease.rollback(); },
      [&] { lease.execute("/* undo */ rollback transaction"); }};
  for (const char* failing : {"INSERT INTO t VALUES (zeroblob(1000000))", "INSERT INTO t VALUES (1)"}) {
    for (const auto& end : endings) {
      lease.execute("BEGIN; INSERT INTO t VALUES (1); SAVEPOINT s");
      EXPECT_THROW(lease.execute(failing), DataError);
      for (const char* later : {"INSERT INTO t VALUES (2)", "ROLLBACK TO s", "SELECT * FROM missing"}) {
        EXPECT_THAT(failure_of([&] { lease.execute(later); }), StartsWith("25P02")) << failing << later;
      }
      end();
      EXPECT_THAT(lease.execute("SELECT x FROM t").rows, IsEmpty());
    }
  }
}

TEST_F(Sqlite, TheNextLeaseDoesNotInheritAFailedTransaction) {
  DataSource source{settings, background};
  EXPECT_THROW(
      source.lease("first").execute("CREATE TABLE t (x UNIQUE); BEGIN; INSERT OR ROLLBACK INTO t VALUES (1), (1)"),
      DataError);
  EXPECT_EQ(source.lease("second").execute("INSERT INTO t VALUES (1)").rows_changed, 1U);
  EXPECT_EQ(source.status().connects, 1U);
}

TEST_F(Sqlite, ErrorsHaveTheSqlStatesOfPostgresql) {
  settings.connection.url += "?foreign_keys=ON&busy_timeout=1";
  DataSource source{settings, background};
  auto lease = source.lease("test");
  lease.execute("CREATE TABLE t (k INTEGER PRIMARY KEY, n NOT NULL CHECK (n > 0), r REFERENCES t); BEGIN");
  for (const auto& [sql, state] :
       std::vector<std::pair<std::string, std::string>>{{"INSERT INTO t VALUES (1, 1, NULL), (1, 1, NULL)", "23505"},
                                                        {"INSERT INTO t VALUES (1, NULL, NULL)", "23502"},
                                                        {"INSERT INTO t VALUES (1, 0, NULL)", "23514"},
                                                        {"INSERT INTO t VALUES (1, 1, 7)", "23503"},
                                                        {"SELEC", "42000"},
                                                        {"SELECT ?", "07001"},
                                                        {"SELECT zeroblob(500000000)", "54000"}}) {
    EXPECT_THAT(failure_of([&lease, statement = sql] { lease.execute(statement); }), StartsWith(state)) << sql;
  }
  lease.execute("INSERT INTO t VALUES (1, 1, NULL)");
  EXPECT_THAT(failure_of([&] { source.lease("other").begin(); }), StartsWith("55P03"));
  lease.commit();
}

TEST_F(Sqlite, AMistypedPragmaIsRefused) {
  for (const std::string pragma : {"foreign_keys=enabled", "synchronous=FUL", "synchronous=4", "journal_mode=wall",
                                   "temp_store=ram", "busy_timeout=5s", "cache_size=", "max_page_count=99999999999"}) {
    EXPECT_THAT(DataSource::unavailable_reason({"jdbc:sqlite:db?" + pragma}),
                HasSubstr("'" + pragma.substr(0, pragma.find('=')) + "' takes"));
  }
  EXPECT_EQ(DataSource::unavailable_reason({"jdbc:sqlite:db?synchronous=Full&cache_size=-2000&secure_delete=fast"}),
            "");
}

TEST_F(Sqlite, AResultIsBoundedAndItsStatementIsUndone) {
  settings.max_result_size = 100'000;
  DataSource source{settings, background};
  auto lease = source.lease("test");
  EXPECT_THAT(failure_of([&] { lease.execute(endless_rows); }),
              AllOf(StartsWith("54000"), HasSubstr("max-result-size")));
  lease.execute("CREATE TABLE t (x)");
  EXPECT_THAT(failure_of([&] { lease.execute("INSERT INTO t VALUES (zeroblob(100000)) RETURNING x"); }),
              StartsWith("54000"));
  EXPECT_THAT(lease.execute("SELECT 1 FROM t").rows, IsEmpty());
  EXPECT_EQ(lease.execute(endless_rows + " LIMIT 1000").rows.size(), 1000U);
}

TEST_F(Sqlite, TheStatementTimeoutEndsAComputationAndAWaitForALock) {
  settings.connection.url += "?busy_timeout=600000";
  DataSource source{settings, background};
  auto writer = source.lease("writer");
  writer.begin();
  settings.statement_timeout = 200ms;
  source.configure(settings);
  auto lease = source.lease("test");
  EXPECT_THAT(failure_of([&] { lease.execute(endless_count); }),
              AllOf(StartsWith("57014"), HasSubstr("timeout of 0.2 s")));
  EXPECT_THAT(failure_of([&] { lease.begin(); }), StartsWith("57014"));
}

TEST_F(Sqlite, ForcingAnApplicationEndsItsStatementsAndWaitsAndTakesBackItsLeases) {
  settings.connection.url += "?busy_timeout=600000";
  settings.max_capacity = 3;
  settings.reserve_timeout = Duration::max();
  DataSource source{settings, background};
  TestApplication bad{"bad"};
  auto unused = source.lease("unused", bad.borrower());
  unused.execute("CREATE TABLE t (x); BEGIN; INSERT INTO t VALUES (1)");
  std::vector<std::future<std::string>> failures;
  for (const std::string& sql : {endless_count, std::string{"INSERT INTO t VALUES (2)"}, std::string{"SELECT 1"}}) {
    failures.push_back(std::async(std::launch::async, [&, sql] {
      return failure_of([&] { source.lease("bad", bad.borrower()).execute(sql); });
    }));
    EXPECT_TRUE(
        eventually([&] { return source.status().holders.size() + source.status().waiting == failures.size() + 1; }));
  }

  bad.force(source);
  for (auto& failure : failures) EXPECT_THAT(failure.get(), StartsWith("57014 cancelled"));
  background->drain();
  EXPECT_THAT(source.status().holders, IsEmpty());
  EXPECT_THAT(source.statement().accounts, IsEmpty());
  EXPECT_THAT(failure_of([&] { unused.commit(); }), StartsWith("57014"));
  EXPECT_THAT(failure_of([&] { source.lease("late", bad.borrower()); }), StartsWith("57014"));
  EXPECT_THAT(source.lease("good").execute("INSERT INTO t VALUES (3); SELECT x FROM t").rows, ElementsAre(Row{3}));
}

TEST_F(Sqlite, TheLongestQueueGivesWayAtTheHighestNumberOfWaiters) {
  settings.max_capacity = 1;
  settings.max_waiters = 2;
  settings.reserve_timeout = Duration::max();
  DataSource source{settings, background};
  const TestApplication bad{"bad"};
  const TestApplication good{"good"};
  const auto wait = [&](const TestApplication& application) {
    return std::async(std::launch::async, [&source, borrower = application.borrower()] {
      return failure_of([&] { source.lease("test", borrower); });
    });
  };
  std::optional held = source.lease("held", bad.borrower());
  auto first = wait(bad);
  EXPECT_TRUE(eventually([&] { return source.status().waiting == 1; }));
  auto second = wait(bad);
  EXPECT_TRUE(eventually([&] { return source.status().waiting == 2; }));
  auto neighbours = wait(good);
  EXPECT_THAT(second.get(), AllOf(StartsWith("53300"), HasSubstr("highest-num-waiters is 2")));
  held.reset();
  EXPECT_EQ(neighbours.get(), "no error");
  EXPECT_EQ(first.get(), "no error");
}

TEST_F(Sqlite, InitSqlRunsOnEachNewConnectionAndItsFailureIsReported) {
  settings.connection.init_sql = "CREATE TEMP TABLE mine (x)";
  DataSource source{settings, background};
  auto first = source.lease("first");
  first.execute("INSERT INTO mine VALUES (1)");
  EXPECT_THAT(source.lease("second").execute("SELECT * FROM mine").rows, IsEmpty());

  settings.connection.init_sql = "SELECT * FROM missing";
  source.configure(settings);
  EXPECT_THAT(failure_of([&] { source.lease("third"); }),
              AllOf(StartsWith("08001"), HasSubstr("init-sql fails: no such table")));
  EXPECT_EQ(source.status().state, DataSourceStatus::State::down);
}

TEST_F(Sqlite, AnIdleConnectionIsTestedOnlyWhenItIsDue) {
  settings.connection.init_sql = "CREATE TEMP TABLE tests (x)";
  settings.test_query = "INSERT INTO tests VALUES (1)";
  DataSource source{settings, background};
  const auto tests_after_a_lease = [&] {
    source.configure(settings);
    return source.lease("test").execute("SELECT * FROM tests").rows.size();
  };
  EXPECT_EQ(tests_after_a_lease(), 0U);
  settings.test_on_reserve = true;
  EXPECT_EQ(tests_after_a_lease(), 1U);
  settings.trust_idle_for = 1h;
  EXPECT_EQ(tests_after_a_lease(), 1U);
  settings.test_on_reserve = false;
  settings.test_idle_after = 1ns;
  EXPECT_EQ(tests_after_a_lease(), 2U);
}

TEST_F(Sqlite, TheLogIsStillCheckpointed) {
  settings.connection.url += "?synchronous=off";
  for (const char* mode : {"NORMAL", "EXCLUSIVE"}) {
    DataSource source{settings, background};
    auto lease = source.lease("test");
    lease.execute(fmt::format("PRAGMA locking_mode = {}; CREATE TABLE IF NOT EXISTS t (x)", mode));
    EXPECT_EQ(lease.execute("PRAGMA wal_autocheckpoint").rows.at(0), Row{0}) << "SQLite's own checkpoints are off";
    for (int row = 0; row < 16; ++row) {
      EXPECT_EQ(lease.execute("INSERT INTO t VALUES (zeroblob(1000000))").rows_changed, 1U);
    }
    EXPECT_LT(file_size(domain / "db-wal"), 7'000'000U) << mode;
    background->close();
  }
}

TEST_F(Sqlite, NoCheckpointRunsBesideAWriter) {
  DataSource source{settings, background};
  auto writer = source.lease("writer");
  writer.execute("CREATE TABLE t (x); INSERT INTO t VALUES (zeroblob(100000))");
  sqlite3* opened = nullptr;
  ASSERT_EQ(sqlite3_open((domain / "db").c_str(), &opened), SQLITE_OK);
  const std::unique_ptr<sqlite3, sqlite::Closer> other{opened};
  ASSERT_EQ(sqlite3_exec(opened, "SELECT count(*) FROM t", nullptr, nullptr, nullptr), SQLITE_OK);

  writer.begin();
  EXPECT_FALSE(checkpoint_without_writers(opened, "main"));
  EXPECT_LT(file_size(domain / "db"), 100'000U);
  writer.commit();
  EXPECT_TRUE(checkpoint_without_writers(opened, "main"));
  EXPECT_GT(file_size(domain / "db"), 100'000U);
}

}  // namespace
}  // namespace reeve::resources
