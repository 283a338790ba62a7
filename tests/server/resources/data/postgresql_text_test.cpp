#include "server/resources/data/libpq.hpp"
#include "server/resources/data/placeholders.hpp"
#include "server/resources/data/postgresql_url.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

TEST(Placeholders, AreNumberedOutsideQuotesAndComments) {
  for (const auto& [sql, numbered] : std::vector<std::pair<std::string, std::string>>{
           {"? ?::int LIMIT?OFFSET ?", "$1 $2::int LIMIT $3 OFFSET $4"},
           {R"('?''?' "?""?" ?)", R"('?''?' "?""?" $1)"},
           {R"('\' ? E'\'?' ? date'\' ?)", R"('\' $1 E'\'?' $2 date'\' $3)"},
           {"-- ?'\n? /* ? /* ? */ ? */ ?", "-- ?'\n$1 /* ? /* ? */ ? */ $2"},
           {"$$?$$ $a$ ? $$ ? $a$ ? a$b$ ?", "$$?$$ $a$ ? $$ ? $a$ $1 a$b$ $2"},
           {"j ?? 'a' AND j ??| ?", "j ? 'a' AND j ?| $1"},
           {"? '?", "$1 '?"},
           {"? $", "$1 $"}}) {
    EXPECT_EQ(number_placeholders(sql).text, numbered);
  }
  EXPECT_EQ(number_placeholders(R"('\'?' ?)", true).placeholders, 1U);
}

TEST(PostgresqlUrl, IsReadAsTheJdbcDriverReadsIt) {
  using Keywords = std::map<std::string, std::string>;
  for (const auto& [url, keywords] : std::vector<std::pair<std::string, Keywords>>{
           {"shop",
            {{"host", "localhost"}, {"port", "5432"}, {"dbname", "shop"}, {"user", "ann"}, {"password", "set"}}},
           {"///shop", {{"host", "localhost"}, {"dbname", "shop"}}},
           {"/", {{"host", "localhost"}}},
           {"//a:1,[::1],[::2]:3/my%20shop", {{"host", "a,::1,::2"}, {"port", "1,5432,3"}, {"dbname", "my shop"}}},
           {"//a?user=bob&password=p%26s+s@", {{"user", "bob"}, {"password", "p&s s@"}}},
           {"//a/b?ssl=true&sslrootcert=ca.pem", {{"sslmode", "verify-full"}, {"sslrootcert", "/domain/ca.pem"}}},
           {"//a/b?sslmode=require&ssl", {{"sslmode", "require"}}},
           {"//a/b?targetServerType=primary", {{"target_session_attrs", "primary"}}},
           {"//a/b?currentSchema=x,%20y", {{"options", R"( -c search_path=x,\ y)"}}},
           {"b?host=/run/postgresql", {{"host", "/run/postgresql"}}}}) {
    const auto target = read_postgresql_url({"jdbc:postgresql:" + url, {{"user", "ann"}}, "set", "", "/domain"});
    EXPECT_THAT(target.keywords, ::testing::IsSupersetOf(keywords)) << url;
    EXPECT_THAT(target.address, Not(HasSubstr("?")));
  }
}

TEST(PostgresqlUrl, LeavesTheHostAndPortToAService) {
  const auto keywords_of = [](const std::string& url) {
    return read_postgresql_url({"jdbc:postgresql:" + url}).keywords;
  };
  using ::testing::Contains;
  using ::testing::Key;
  using ::testing::Pair;
  EXPECT_THAT(keywords_of("///?service=s"), AllOf(Not(Contains(Key("host"))), Not(Contains(Key("port")))));
  EXPECT_THAT(keywords_of("//[::1]/?service=s"), AllOf(Contains(Pair("host", "::1")), Not(Contains(Key("port")))));
  EXPECT_THAT(keywords_of("//a:1/?service=s"), AllOf(Contains(Pair("host", "a")), Contains(Pair("port", "1"))));
}

TEST(PostgresqlUrl, NeverTakesTheSystemsAuthoritiesForAFile) {
  const ConnectionSettings settings{.url = "jdbc:postgresql://a/b?sslrootcert=system", .base_folder = "/domain"};
  if (libpq().PQlibVersion() >= 160000) {
    EXPECT_EQ(read_postgresql_url(settings).keywords.at("sslrootcert"), "system");
  } else {
    EXPECT_THAT(error_of([&] { read_postgresql_url(settings); }), HasSubstr("needs libpq 16"));
  }
}

}  // namespace
}  // namespace reeve::resources
