// Prepared statements must give what the same text would give if it were parsed each time.
#include "tests/server/resources/data/fixtures.hpp"

namespace reeve::resources {
namespace {

SqlResult run_thrice(ConnectionLease& lease, const std::string& sql, const Row& parameters = {}) {
  lease.execute(sql, parameters);
  lease.execute(sql, parameters);
  return lease.execute(sql, parameters);
}

/// `list` selects the texts of the connection's prepared statements, and is not cached itself, since it has 'now' in
/// it.
void check_size_of_cache(DataSource& source, DataSourceSettings settings, const std::string& list) {
  const auto texts_after = [&](std::size_t cache_size) {
    settings.statement_cache_size = cache_size;
    source.configure(settings);
    auto lease = source.lease("test");
    for (const char* sql : {"SELECT 1", "SELECT 2", "SELECT 3"}) run_thrice(lease, sql);
    return lease.execute(list).rows;
  };
  EXPECT_EQ(texts_after(100), (std::vector<Row>{{"SELECT 1"}, {"SELECT 2"}, {"SELECT 3"}}));
  EXPECT_EQ(texts_after(2), (std::vector<Row>{{"SELECT 2"}, {"SELECT 3"}}));
  EXPECT_THAT(texts_after(0), IsEmpty());
}

/// `other` changes the schema without the knowledge of `source`.
void check_changed_columns(DataSource& source, DataSource& other) {
  auto lease = source.lease("test");
  lease.execute("CREATE TABLE t (a INT); INSERT INTO t VALUES (1)");
  const std::string all = "SELECT * FROM t WHERE a = ?";
  run_thrice(lease, all, {1});
  other.lease("other").execute("ALTER TABLE t ADD COLUMN b INT");
  EXPECT_THAT(run_thrice(lease, all, {1}).columns, ElementsAre("a", "b"));

  other.lease("other").execute("ALTER TABLE t ADD COLUMN c INT");
  lease.begin();
  EXPECT_THAT(lease.execute(all, Row{1}).columns, ElementsAre("a", "b", "c"));
  lease.commit();

  run_thrice(lease, all, {1});
  other.lease("other").execute("ALTER TABLE t DROP COLUMN b");
  const Row one{1};
  EXPECT_THAT(
      lease.execute_batch(std::vector<SqlStatement>{{"INSERT INTO t (a) VALUES (2)"}, {all, one}}).at(1).columns,
      ElementsAre("a", "c"));
  EXPECT_EQ(lease.execute("SELECT count(*) FROM t").rows.at(0), Row{2});

  other.lease("other").execute("DROP TABLE t");
  EXPECT_THAT(failure_of([&] { lease.execute(all, one); }), StartsWith("42"));
}

TEST(SqliteCache, HasItsSizeAndFollowsTheSchema) {
  const TempFolder domain;
  const auto background = std::make_shared<ManualExecutor>();
  const DataSourceSettings settings{"Db", {}, {.url = "jdbc:sqlite:db", .base_folder = domain.path()}};
  DataSource source{settings, background};
  check_size_of_cache(source, settings,
                      "SELECT sql FROM sqlite_stmt WHERE sql LIKE 'SELECT _' AND sql <> 'now' ORDER BY 1");
  source.configure(settings);
  DataSource other{settings, background};
  check_changed_columns(source, other);
  background->close();
}

TEST_F(PostgresqlSource, TheCacheHasItsSizeAndFollowsTheSchema) {
  DataSource source{settings, background};
  check_size_of_cache(source, settings, "SELECT statement FROM pg_prepared_statements WHERE name <> 'now' ORDER BY 1");
  source.configure(settings);
  DataSource other{settings, background};
  check_changed_columns(source, other);
}

TEST_F(PostgresqlSource, ACachedStatementFollowsTheTypesOfItsParameters) {
  DataSource source{settings, background};
  DataSource other{settings, background};
  auto lease = source.lease("test");
  for (const SqlValue& value : Row{1, std::int64_t{1} << 40, 0.5, "text", Blob{"b"}, {}}) {
    EXPECT_EQ(run_thrice(lease, "SELECT ?", {value}).rows.at(0), Row{value});
  }

  lease.execute("CREATE TABLE t (a TEXT)");
  const std::string insert = "INSERT INTO t VALUES (?)";
  run_thrice(lease, insert, {"1"});
  other.lease("other").execute("ALTER TABLE t ALTER a TYPE INT USING a::int");
  run_thrice(lease, insert, {"2"});
  other.lease("other").execute("ALTER TABLE t ALTER a TYPE BIGINT");
  lease.execute(insert, Row{"5000000000"});
  EXPECT_EQ(lease.execute("SELECT sum(a) FROM t").rows.at(0), Row{5'000'000'009});

  // Here the old type would be accepted, and lose the time of day.
  lease.execute("CREATE TABLE days (a DATE)");
  run_thrice(lease, "INSERT INTO days VALUES (?)", {"2020-01-01"});
  source.lease("migration").execute("ALTER TABLE days ALTER a TYPE TIMESTAMP");
  lease.execute("INSERT INTO days VALUES (?)", Row{"2020-01-01 12:00"});
  EXPECT_EQ(lease.execute("SELECT max(a) FROM days").rows.at(0), Row{"2020-01-01 12:00:00"});
}

TEST_F(PostgresqlSource, AFailingStatementRunsOnceAndTheSessionStillCounts) {
  DataSource source{settings, background};
  auto lease = source.lease("test");
  lease.execute("CREATE SEQUENCE s");
  run_thrice(lease, "SELECT nextval('s') / ?", {1});
  EXPECT_THAT(failure_of([&] { lease.execute("SELECT nextval('s') / ?", Row{0}); }), StartsWith("22012"));
  EXPECT_EQ(lease.execute("SELECT currval('s')").rows.at(0), Row{4});

  EXPECT_NE(run_thrice(lease, "SELECT 'now'::timestamp").rows, lease.execute("SELECT 'now'::timestamp").rows);
  const std::string midnight = "SELECT extract(epoch FROM timestamptz '1970-01-01')::int";
  lease.execute("SET TIME ZONE 0");
  run_thrice(lease, midnight);
  lease.execute("SET TIME ZONE 1");
  EXPECT_EQ(lease.execute(midnight).rows.at(0), Row{-3600});

  lease.execute("DISCARD ALL");
  run_thrice(lease, midnight);
  EXPECT_EQ(source.status().statement_cache_size, 100U) << "that was no sign of a pooler";
}

TEST_F(PostgresqlSource, ANewConnectionPreparesAgain) {
  DataSource source{settings, background};
  for (int round = 0; round < 2; ++round) {
    auto lease = source.lease("test");
    EXPECT_EQ(run_thrice(lease, "SELECT ?", {7}).rows.at(0), Row{7});
    EXPECT_EQ(lease.execute("SELECT count(*) FROM pg_prepared_statements").rows.at(0), Row{1});
    lease = {};
    ASSERT_EQ(control("restart"), 0);
  }
}

}  // namespace
}  // namespace reeve::resources
