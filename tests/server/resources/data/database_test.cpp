// The drivers against real databases.
#include "server/resources/data/data_source.hpp"
#include "server/support/files.hpp"
#include "tests/server/resources/data/fixtures.hpp"

namespace reeve::resources {
namespace {

/// What every driver does alike.
void check_statements(DataSource& source, const std::string& blob_type) {
  auto lease = source.lease("test");
  lease.execute("CREATE TABLE t (i BIGINT PRIMARY KEY, d DOUBLE PRECISION, s TEXT, b " + blob_type + "); -- done");
  const Row full{std::int64_t{1} << 40, 0.1, "it's ? é", Blob{{"\0\xff\\", 3}}};
  const Row sparse{-2, {}, "", Blob{}};
  EXPECT_EQ(lease.execute("INSERT INTO t VALUES (?, ?, ?, ?)", full).rows_changed, 1U);
  lease.execute("INSERT INTO t VALUES (?, ?, ?, ?)", sparse);
  const auto all = lease.execute("SELECT * FROM t WHERE s <> '?' ORDER BY i LIMIT ?", Row{5});
  EXPECT_THAT(all.columns, ElementsAre("i", "d", "s", "b"));
  EXPECT_EQ(all.rows, (std::vector{sparse, full}));
  EXPECT_EQ(all.rows_changed, 0U);
  EXPECT_EQ(lease.execute("SELECT sum(i), 1 = 1 FROM t WHERE i < 0").rows.at(0), (Row{-2, 1}));
  EXPECT_EQ(lease.execute("UPDATE t SET d = 1 RETURNING i").rows_changed, 2U);
  EXPECT_THAT(lease.execute("").columns, IsEmpty());

  EXPECT_THAT(error_of([&] { lease.execute("SELECT ?, ?", Row{1}); }), HasSubstr("2 placeholder(s) but was given 1"));
  EXPECT_THROW(lease.execute("DELETE FROM t WHERE i = ?; SELECT 1", Row{-2}), DataError);
  EXPECT_THROW(lease.execute(std::string{"DELETE FROM t\0 WHERE 0", 22}), DataError);
  EXPECT_THROW(lease.execute("INSERT INTO t (i) VALUES (-2)"), DataError);
}

void check_transactions(DataSource& source) {
  const auto count = [&] { return source.lease("count").execute("SELECT * FROM t").rows.size(); };
  {
    auto lease = source.lease("test");
    EXPECT_THROW(lease.commit(), DataError);
    lease.begin();
    EXPECT_THROW(lease.begin(), DataError);
    lease.execute("DELETE FROM t");
    lease.rollback();
    lease.begin();
    lease.execute("INSERT INTO t (i) VALUES (3)");
    EXPECT_EQ(count(), 2U);
    lease.commit();
    lease.execute("BEGIN; DELETE FROM t");
  }
  EXPECT_EQ(count(), 3U) << "a transaction left open is rolled back";
}

TEST(SqliteSource, RunsStatementsAndTransactions) {
  const TempFolder domain;
  const auto background = std::make_shared<ManualExecutor>();
  DataSource source{{"Db", {}, {.url = "jdbc:sqlite:db", .base_folder = domain.path()}}, background};
  background->drain();
  check_statements(source, "BLOB");
  check_transactions(source);
}

TEST_F(PostgresqlSource, RunsStatementsAndTransactions) {
  DataSource source{settings, background};
  check_statements(source, "BYTEA");
  check_transactions(source);

  auto lease = source.lease("test");
  EXPECT_EQ(
      lease.execute(R"(SELECT '{"a":1}'::jsonb ?? 'a', 1.50, DATE '2020-01-02' > ?)", Row{"2020-01-01"}).rows.at(0),
      (Row{1, "1.50", 1}));
  EXPECT_THAT(error_of([&] { lease.execute("SELECT ?", Row{std::string(1, '\0')}); }), HasSubstr("NUL"));
  lease.begin();
  EXPECT_THAT(error_of([&] { lease.execute("SELECT 1 / 0"); }), HasSubstr("division by zero (SQLSTATE 22012)"));
  EXPECT_THAT(error_of([&] { lease.commit(); }), HasSubstr("rolled back"));
  EXPECT_THAT(error_of([&] { lease.execute("COPY t FROM STDIN"); }), HasSubstr("not supported"));
  EXPECT_THROW(lease.execute("SELECT 1"), DataError);
}

TEST_F(PostgresqlSource, OutlastsAWrongPasswordAnOutageAndARestartUnderLoad) {
  ASSERT_EQ(control("stop"), 0);
  write_file_atomically(folder / "secret", "tiger\n");
  settings.connection.password_file = folder / "secret";
  const CapturedLog log;
  DataSource source{settings, background, log.logger()};
  background->drain();
  EXPECT_EQ(source.status().state, DataSourceStatus::State::down);

  ASSERT_EQ(control("start"), 0);
  const auto refusal = error_of([&] { source.lease("test"); });
  EXPECT_THAT(refusal, HasSubstr("password authentication failed"));
  EXPECT_THAT(refusal + log.text() + source.status().reason, Not(HasSubstr("tiger")));
  write_file_atomically(folder / "secret", "reeve-test-password\r\n");
  source.lease("test").execute("CREATE TABLE t (i INT)");
  EXPECT_EQ(source.status().state, DataSourceStatus::State::running);

  std::atomic<std::size_t> inserted{0};
  std::atomic<std::size_t> failed{0};
  std::vector<std::jthread> clients(5);
  for (auto& client : clients) {
    client = std::jthread{[&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        try {
          inserted += source.lease("load").execute("INSERT INTO t SELECT 1 FROM pg_sleep(0.002)").rows_changed;
        } catch (const DataError&) {
          ++failed;
          std::this_thread::sleep_for(5ms);  // keeps the load bounded
        }
      }
    }};
  }
  ASSERT_TRUE(eventually([&] { return inserted > 20; }));
  ASSERT_EQ(control("restart"), 0);
  const std::size_t before = inserted;
  ASSERT_TRUE(eventually([&] { return inserted > before + 20; }));
  clients.clear();
  EXPECT_GT(failed, 0U);

  // Connections that died while idle cost no request, even without a test on reserve.
  ASSERT_GT(source.status().idle, 0U);
  ASSERT_EQ(control("restart"), 0);
  EXPECT_GE(source.lease("test").execute("SELECT * FROM t").rows.size(), inserted);
  EXPECT_THAT(source.status().holders, IsEmpty());
}

}  // namespace
}  // namespace reeve::resources
