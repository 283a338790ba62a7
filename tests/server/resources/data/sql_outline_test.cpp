#include <gtest/gtest.h>

#include "server/resources/data/placeholders.hpp"

namespace reeve::resources {
namespace {

TEST(SqlOutline, HidesEveryLiteralAndComment) {
  EXPECT_EQ(outline_of("SELECT c1, 'it''s', E'a\\'b', x'ff', $a$ b $a$, -1.5e3, 0x1f /* x */ FROM t2 WHERE d = ?").text,
            "SELECT c1, ?, ?, x?, ?, -?.?, ?   FROM t2 WHERE d = ?");
  EXPECT_EQ(outline_of("SELECT 'never closed").text, "SELECT ?");
}

TEST(SqlOutline, SumsUpTheFirstWordAndTable) {
  EXPECT_EQ(outline_of("-- why\n select a from shop.\"Orders\" o join b").summary, "SELECT shop.\"Orders\"");
  EXPECT_EQ(outline_of("UPDATE stock SET n = (SELECT 1 FROM other)").summary, "UPDATE stock");
  EXPECT_EQ(outline_of("SELECT 'FROM x'").summary, "SELECT");
  EXPECT_EQ(outline_of(" ").summary, "");
}

}  // namespace
}  // namespace reeve::resources
