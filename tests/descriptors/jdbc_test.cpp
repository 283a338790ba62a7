// The settings of a JDBC module.
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using namespace std::chrono_literals;

class JdbcModule : public DescriptorTest {
 protected:
  DataSource read(const std::string& pool_params, const std::string& more = "") {
    diagnostics = {};
    config_xml(named("jdbc-system-resource", "Orders", "<descriptor-file-name>jdbc/o.xml</descriptor-file-name>"));
    write("domain/config/jdbc/o.xml",
          tag("jdbc-data-source", tag("jdbc-driver-params", "<url>jdbc:sqlite:o.db</url>") +
                                      tag("jdbc-connection-pool-params", pool_params) + more));
    return domain().data_sources.at(0);
  }
};

TEST_F(JdbcModule, ReadsLimitsAndTests) {
  const DataSource source =
      read(tag("statement-timeout", "5") + tag("max-result-size", "2m") + tag("highest-num-waiters", "0") +
           tag("test-frequency-seconds", "120") + tag("seconds-to-trust-an-idle-pool-connection", "30"));
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(source.statement_timeout, 5s);
  EXPECT_EQ(source.max_result_size, 2 << 20);
  EXPECT_EQ(source.max_waiters, 0);
  EXPECT_EQ(source.test_idle_after, 120s);
  EXPECT_EQ(source.trust_idle_for, 30s);
  for (const char* off : {"-1", "0"}) EXPECT_EQ(read(tag("statement-timeout", off)).statement_timeout, std::nullopt);
}

TEST_F(JdbcModule, AStatementIsSqlOrTheNameOfATable) {
  for (const auto& [written, statement] :
       std::vector<std::pair<std::string, std::string>>{{"SQL SET ROLE reader", "SET ROLE reader"},
                                                        {"sql\n  SELECT 2", "SELECT 2"},
                                                        {"sql_log", "SELECT 1 FROM sql_log LIMIT 1"},
                                                        {"SQL SELECT 1 FROM DUAL", ""},
                                                        {"SQL ISVALID", ""},
                                                        {"DUAL", ""},
                                                        {"", ""}}) {
    const DataSource source = read(tag("init-sql", written) + tag("test-table-name", written));
    EXPECT_EQ(source.init_sql, statement);
    EXPECT_EQ(source.test_query, statement.empty() ? "SELECT 1" : statement);
  }
}

TEST_F(JdbcModule, ARepeatedJndiNameCountsOnce) {
  const std::string names =
      tag("jndi-name", "jdbc/a") + tag("jndi-name", "jdbc/a") + tag("jndi-name", "jdbc.a") + tag("jndi-name", "Orders");
  EXPECT_EQ(read("", tag("jdbc-data-source-params", names)).jndi_names, (std::vector<std::string>{"jdbc/a", "Orders"}));
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(JdbcModule, AStatementCacheSizeOutOfRangeWarnsAndLeavesTheDefault) {
  EXPECT_EQ(read(tag("statement-cache-size", "0")).statement_cache_size, 0);
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(read(tag("statement-cache-size", "5000")).statement_cache_size, 100);
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("warning: "));
  EXPECT_FALSE(diagnostics.has_errors());
}

TEST_F(JdbcModule, AnUnsupportedSettingWarnsOnlyIfItWouldChangeSomething) {
  for (const auto& [name, harmless, other] :
       std::vector<std::array<std::string, 3>>{{"inactive-connection-timeout-seconds", "0", "480"},
                                               {"shrink-frequency-seconds", "0", "900"},
                                               {"pinned-to-thread", "false", "true"},
                                               {"identity-based-connection-pooling-enabled", "false", "true"},
                                               {"fatal-error-codes", "", "17002"}}) {
    read(tag(name, harmless) + tag("statement-cache-type", "FIXED"),
         tag("jdbc-xa-params", tag("recover-only-once", "true")));
    EXPECT_THAT(problems(), IsEmpty()) << name;
    read(tag(name, other));
    EXPECT_THAT(diagnostics.to_string(), HasSubstr("warning: <" + name + "> is not supported: "));
  }
}

TEST_F(JdbcModule, ABadValueThatWasOnceUnreadIsOnlyAWarning) {
  EXPECT_EQ(read(tag("statement-timeout", "soon")).statement_timeout, std::nullopt);
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("warning: <statement-timeout> is 'soon'"));
  EXPECT_FALSE(diagnostics.has_errors());
}

}  // namespace
}  // namespace reeve::descriptors
