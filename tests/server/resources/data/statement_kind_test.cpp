#include "server/resources/data/statement_kind.hpp"

#include <string>

#include <gtest/gtest.h>

namespace reeve::resources {

TEST(StatementKinds, OnlyAQueryWithoutEffectsIsAPlainRead) {
  for (const char* sql : {"select 1", " /* update */ SELECT count(*) FROM t WHERE a IN (?, ?) AND b = 'f(x); for';",
                          "WITH c AS (SELECT 1) TABLE c -- end", "SELECT \"update\", 'unknown' FROM t"}) {
    EXPECT_EQ(kind_of(sql), StatementKind::plain_read) << sql;
  }
  for (const char* sql : {"SELECT nextval('s')", "SELECT \"f\" /**/ (1)", "SELECT * FROM t FOR SHARE",
                          "WITH d AS (DELETE FROM t RETURNING *) TABLE d", "insert into t values (1)"}) {
    EXPECT_EQ(kind_of(sql), StatementKind::data) << sql;
  }
  for (const char* sql : {"", "SELECT 1; SELECT 2", "SELECT 1 INTO t", "SET a = 1", "SELECT 'Now'::date",
                          "SELECT E' now'", "SELECT $$today$$", "SELECT '2020 is not 08:00 today'", "PRAGMA x"}) {
    EXPECT_EQ(kind_of(sql), StatementKind::other) << sql;
  }
  EXPECT_EQ(kind_of("-- at last\ncommit"), StatementKind::transaction_control);
}

TEST(StatementKinds, ALongStatementIsNotCached) {
  EXPECT_TRUE(is_cacheable("SELECT 1" + std::string(16'000, ' ')));
  EXPECT_FALSE(is_cacheable("SELECT 1" + std::string(17'000, ' ')));
}

}  // namespace reeve::resources
