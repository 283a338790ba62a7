#include <future>

#include "server/resources/data/data_sources.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {
namespace {

class Pooling : public ::testing::Test {
 protected:
  using State = DataSourceStatus::State;

  TempFolder domain;
  std::shared_ptr<ManualExecutor> background = std::make_shared<ManualExecutor>();
  DataSourceSettings settings{.name = "Orders",
                              .jndi_names = {"jdbc/orders"},
                              .connection = {.url = "jdbc:sqlite:data/orders.db", .base_folder = domain.path()},
                              .initial_capacity = 2,
                              .max_capacity = 2,
                              .reserve_timeout = 0s};
  ~Pooling() override { background->close(); }
};

TEST_F(Pooling, OpensTheInitialConnectionsInTheBackground) {
  DataSource source{settings, background};
  EXPECT_EQ(source.status().connects, 0U);
  background->drain();
  EXPECT_EQ(source.status().idle, 2U);
  source.lease("test").execute("CREATE TABLE t (a)");
  EXPECT_EQ(source.status().connects, 2U);
  EXPECT_TRUE(exists(domain / "data/orders.db"));
}

TEST_F(Pooling, ATimeoutListsTheHolders) {
  DataSource source{settings, background};
  const auto first = source.lease("shop GET /a");
  const auto second = source.lease("bank Mailer");
  EXPECT_THAT(error_of<ReserveTimeout>([&] { source.lease("third"); }),
              ::testing::ContainsRegex("Orders .* maximum is 2, held by shop GET /a for [0-9.]+ s, bank Mailer for"));
  EXPECT_EQ(source.status().timeouts, 1U);
}

TEST_F(Pooling, WaitersAreServedInOrderAndFollowAResize) {
  settings.max_capacity = 1;
  settings.reserve_timeout = Duration::max();
  DataSource source{settings, background};
  std::optional held = source.lease("held");
  std::vector<std::future<ConnectionLease>> waiters;
  for (const char* label : {"first", "second", "third"}) {
    waiters.push_back(std::async(std::launch::async, [&source, label] { return source.lease(label); }));
    EXPECT_TRUE(eventually([&] { return source.status().waiting == waiters.size(); }));
  }
  settings.max_capacity = 2;
  source.configure(settings);
  const auto first = waiters[0].get();
  held.reset();
  std::optional second = waiters[1].get();

  settings.max_capacity = 1;
  source.configure(settings);
  second.reset();
  EXPECT_EQ(source.status().waiting, 1U);
  EXPECT_EQ(source.status().idle, 0U);
  source.close();
  EXPECT_THAT(error_of([&] { waiters[2].get(); }), HasSubstr("closed"));
}

TEST_F(Pooling, ANewUrlRetiresTheOldConnections) {
  DataSource source{settings, background};
  std::optional old = source.lease("old");
  old->execute("CREATE TABLE t (a)");
  settings.connection.url = "jdbc:sqlite:file:other.db?foreign_keys=on";
  source.configure(settings);
  old->execute("SELECT * FROM t");
  old.reset();
  EXPECT_THAT(error_of([&] { source.lease("new").execute("SELECT * FROM t"); }), HasSubstr("no such table"));
  EXPECT_EQ(source.lease("new").execute("PRAGMA foreign_keys").rows.at(0).at(0), SqlValue{1});
}

TEST_F(Pooling, MemoryIsOneDatabaseForEachSource) {
  for (const char* url : {"jdbc:sqlite::memory:", "jdbc:sqlite:", "jdbc:sqlite:file:x?mode=memory&cache=shared"}) {
    settings.connection.url = url;
    DataSource source{settings, background};
    auto first = source.lease("first");
    first.execute("CREATE TABLE t (a); INSERT INTO t VALUES (1)");
    EXPECT_EQ(source.lease("second").execute("SELECT * FROM t").rows.size(), 1U);
  }
  EXPECT_TRUE(is_empty(domain.path()));
}

TEST_F(Pooling, ABadTestQueryIsReported) {
  settings.test_on_reserve = true;
  settings.test_query = "SELECT 1 FROM DUAL";
  DataSource source{settings, background};
  EXPECT_THAT(error_of([&] { source.lease("test"); }), HasSubstr("fails its test query: no such table: DUAL"));
  EXPECT_THAT(source.status().holders, IsEmpty());
}

TEST_F(Pooling, AnUnusableUrlGivesItsReasonButNoPassword) {
  for (const auto& [url, reason] : std::vector<std::pair<std::string, std::string>>{
           {"jdbc:oracle:thin:scott/tiger@localhost:1521:x", "no driver for jdbc:oracle:"},
           {"postgres://scott:tiger@localhost/x", "does not start with jdbc:"},
           {"jdbc:postgresql://scott:tiger@localhost/x", "before its ?"},
           {"jdbc:postgresql://localhost/x;password=tiger", "before its ?"},
           {"jdbc:postgresql://localhost:tiger/x", "a port in the URL"},
           {"jdbc:postgresql:x?password=a&tiger", "parameter 2 of the URL is not one"},
           {"jdbc:postgresql:x?password=tiger%", "write % itself as %25"},
           {"jdbc:postgresql:x?colour=red&password=tiger", "the parameter 'colour' is not one"},
           {"jdbc:sqlite:x?journal_mode=a;tiger", "takes a word or a number"}}) {
    settings.connection.url = url;
    const CapturedLog log;
    DataSource source{settings, background, log.logger()};
    const auto status = source.status();
    EXPECT_EQ(status.state, State::unavailable);
    for (const auto& text : {status.reason + status.url, log.text(), error_of([&] { source.lease("test"); }),
                             DataSource::unavailable_reason(settings.connection)}) {
      EXPECT_THAT(text, AllOf(HasSubstr(reason), Not(HasSubstr("tiger"))));
    }
  }
}

TEST_F(Pooling, SourcesAreFoundByEitherNameAcrossReloads) {
  DataSources sources{background};
  sources.configure({settings});
  const auto source = sources.find("jdbc/orders");
  ASSERT_NE(source, nullptr);
  settings.max_capacity = 10;
  EXPECT_THROW(sources.configure({settings, settings}), std::invalid_argument);
  EXPECT_EQ(source->status().max_capacity, 2U);
  sources.configure({settings});
  EXPECT_EQ(sources.find("Orders"), source);
  EXPECT_EQ(sources.status().at(0).max_capacity, 10U);
  sources.configure({});
  EXPECT_EQ(sources.find("Orders"), nullptr);
  EXPECT_THROW(source->lease("late"), DataError);
}

}  // namespace
}  // namespace reeve::resources
