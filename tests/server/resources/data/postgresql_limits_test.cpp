// Every wait for PostgreSQL ends, whatever the server does. A wait that did not would hang its test.
#include <netinet/in.h>
#include <sys/socket.h>

#include <csignal>
#include <future>

#include "server/support/unique_fd.hpp"
#include "tests/server/resources/data/fixtures.hpp"

namespace reeve::resources {
namespace {

/// Stops one process of the test's own PostgreSQL server for as long as it lives.
class Frozen {
 public:
  explicit Frozen(pid_t process) : process_(process) { EXPECT_EQ(::kill(process_, SIGSTOP), 0); }
  ~Frozen() { ::kill(process_, SIGCONT); }
  Frozen(const Frozen&) = delete;
  Frozen& operator=(const Frozen&) = delete;

 private:
  const pid_t process_;
};

/// A port on loopback that completes one TCP handshake and never answers. Later handshakes get no answer either.
class SilentPort {
 public:
  SilentPort() {
    sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof bound;
    EXPECT_EQ(::bind(socket_.get(), reinterpret_cast<sockaddr*>(&bound), size), 0);
    EXPECT_EQ(::listen(socket_.get(), 0), 0);
    EXPECT_EQ(::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&bound), &size), 0);
    address = fmt::format("127.0.0.1:{}", ntohs(bound.sin_port));
  }

  std::string address;

 private:
  UniqueFd socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

std::int64_t number_from(ConnectionLease& lease, const std::string& sql) {
  return std::get<std::int64_t>(lease.execute(sql).rows.at(0).at(0));
}

pid_t backend_of(ConnectionLease& lease) { return static_cast<pid_t>(number_from(lease, "SELECT pg_backend_pid()")); }

bool sleepers_become(ConnectionLease& observer, std::int64_t count) {
  return eventually([&] {
    return number_from(observer, "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == count;
  });
}

TEST_F(PostgresqlSource, TheSocketTimeoutBoundsEveryWait) {
  DataSource patient{settings, background};
  auto observer = patient.lease("observer");
  observer.execute("CREATE TABLE t (i INT)");
  settings.connection.url += "&socketTimeout=2";
  settings.max_capacity = 5;
  DataSource source{settings, background};
  const auto timed_out = AllOf(StartsWith("08006"), HasSubstr("socketTimeout of 2 s"));
  const auto in_background = [](std::function<void()> action) {
    return std::async(std::launch::async, [action = std::move(action)] { return failure_of(action); });
  };

  auto reading = source.lease("reading");
  auto writing = source.lease("writing");
  auto sleeping = source.lease("sleeping");
  auto committing = source.lease("committing");
  observer.execute("ALTER SYSTEM SET synchronous_standby_names = 'nobody'");
  observer.execute("SELECT pg_reload_conf()");
  {
    const Frozen reader{backend_of(reading)};
    const Frozen writer{backend_of(writing)};
    auto read = in_background([&] { reading.execute("SELECT 1"); });
    // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be larger than the socket's buffers
    auto write = in_background([&] { writing.execute("SELECT length(?)", Row{std::string(20'000'000, 'x')}); });
    auto sleep = in_background([&] { sleeping.execute("SELECT pg_sleep(600)"); });
    // Commits succeed until the server has read its new settings.
    EXPECT_THAT(failure_of([&] {
                  for (const TimePoint limit = threads::hang_guard(); Clock::now() < limit;) {
                    committing.execute("BEGIN; INSERT INTO t VALUES (1)");
                    committing.commit();
                  }
                }),
                timed_out);
    for (auto* failure : {&read, &write, &sleep}) EXPECT_THAT(failure->get(), timed_out);
  }
  EXPECT_TRUE(sleepers_become(observer, 0));
  EXPECT_THAT(failure_of([&] { reading.execute("SELECT 1"); }), StartsWith("08003"));
}

TEST_F(PostgresqlSource, AStatementEndsAtItsTimeoutEvenIfTheServerTakesNoCancelRequest) {
  settings.statement_timeout = 1s;
  DataSource source{settings, background};
  auto lease = source.lease("test");
  const pid_t backend = backend_of(lease);
  EXPECT_THAT(failure_of([&] { lease.execute("SELECT pg_sleep(600)"); }),
              AllOf(StartsWith("57014"), HasSubstr("timeout of 1 s")));
  EXPECT_EQ(backend_of(lease), backend);

  const Frozen postmaster{std::stoi(read_file(folder / "data/postmaster.pid"))};
  EXPECT_THAT(failure_of([&] { lease.execute("SELECT pg_sleep(600)"); }),
              AllOf(StartsWith("08006"), HasSubstr("did not confirm")));
}

TEST_F(PostgresqlSource, ForcingAnApplicationCancelsItsStatementsInTheServer) {
  DataSource source{settings, background};
  auto observer = source.lease("observer");
  TestApplication bad{"bad"};
  auto failure = std::async(std::launch::async, [&] {
    return failure_of([&] { source.lease("bad", bad.borrower()).execute("SELECT pg_sleep(600)"); });
  });
  EXPECT_TRUE(sleepers_become(observer, 1));
  bad.force(source);
  EXPECT_THAT(failure.get(), StartsWith("57014 cancelled"));
  EXPECT_TRUE(sleepers_become(observer, 0));
  EXPECT_EQ(source.status().holders.size(), 1U);
}

TEST_F(PostgresqlSource, AResultIsBoundedAndALostConnectionHasItsSqlState) {
  settings.max_result_size = 100'000;
  DataSource source{settings, background};
  auto lease = source.lease("test");
  EXPECT_THAT(failure_of([&] { lease.execute("SELECT generate_series(1, 1000000000), repeat('x', 1000)"); }),
              StartsWith("54000"));
  lease = source.lease("test");
  EXPECT_EQ(lease.execute("SELECT 1, 2; SELECT generate_series(1, 1000)").rows.size(), 1000U);
  EXPECT_THAT(failure_of([&] { lease.execute("SELECT repeat('x', 30000000)"); }), StartsWith("54000"));

  lease = source.lease("test");
  lease.begin();
  source.lease("other").execute("SELECT pg_terminate_backend(?, 30000)", Row{backend_of(lease)});
  EXPECT_THAT(failure_of([&] { lease.execute("SELECT 1"); }), StartsWith("08006"));
  EXPECT_THAT(failure_of([&] { lease.commit(); }), StartsWith("08003"));
  EXPECT_THAT(failure_of([&] { source.lease("test").execute("SELECT pg_terminate_backend(pg_backend_pid())"); }),
              AllOf(StartsWith("08006"), HasSubstr("57P01")));
}

TEST_F(PostgresqlSource, ChoosesAmongServersAsTheUrlSays) {
  const std::string url = settings.connection.url;
  const auto outcome_of = [&](const std::string& changed) {
    settings.connection.url = changed;
    return failure_of([&] { DataSource{settings, background}.lease("test").execute("CREATE TEMP TABLE t (i INT)"); });
  };
  EXPECT_THAT(outcome_of(url + "&readOnly=true&targetServerType=primary"), StartsWith("25006"));
  EXPECT_THAT(outcome_of(url + "&readOnly=true&targetServerType=secondary"),
              AllOf(StartsWith("08001"), HasSubstr("standby")));

  const SilentPort silent;
  const std::string after_silent = "jdbc:postgresql://" + silent.address + "," + url.substr(url.find("127.0.0.1"));
  EXPECT_EQ(outcome_of(after_silent + "&connectTimeout=2"), "no error") << "a host that accepts and says nothing";
  EXPECT_EQ(outcome_of(after_silent + "&connectTimeout=2"), "no error") << "a host that does not accept";

  write_file_atomically(folder / "services",
                        "[test]\nhost=127.0.0.1\ndbname=postgres\nuser=reeve\nport=" + read_file(folder / "port"));
  ::setenv("PGSERVICEFILE", (folder / "services").c_str(), 1);
  EXPECT_EQ(outcome_of("jdbc:postgresql:///?service=test"), "no error");
  ::unsetenv("PGSERVICEFILE");
}

TEST_F(PostgresqlSource, LargeValuesPassThroughTls) {
  const auto make_key = fmt::format(
      "cd '{}/data' && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
      "-subj /CN=127.0.0.1 -keyout server.key -out server.crt 2>/dev/null && chown --reference=. server.* && "
      "echo ssl=on >> postgresql.conf",
      folder.path().string());
  ASSERT_EQ(std::system(make_key.c_str()), 0);
  ASSERT_EQ(control("restart"), 0);
  settings.connection.url += "&ssl=true&sslrootcert=" + (folder / "data/server.crt").string();
  DataSource source{settings, background};
  auto lease = source.lease("test");
  EXPECT_EQ(number_from(lease, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"), 1);
  for (const std::size_t size : {8000U, 16'300U, 5'000'000U}) {
    const Row row{std::string(size, 'x')};
    EXPECT_TRUE(lease.execute("SELECT ?::text FROM generate_series(1, 3)", row).rows == std::vector(3, row)) << size;
  }
}

TEST(SilentPostgresql, ConnectingEndsAtItsTimeoutOrWhenTheSourceIsClosed) {
  const SilentPort silent;
  RealPool pool{2};
  DataSourceSettings settings{.name = "Db", .initial_capacity = 0};
  settings.connection.url = "jdbc:postgresql://" + silent.address + "/db?connectTimeout=1";
  DataSource source{settings, pool.lane()};
  EXPECT_THAT(failure_of([&] { source.lease("test"); }),
              AllOf(StartsWith("08001"), HasSubstr("did not answer within 1 s")));

  settings.connection.url.back() = '0';
  settings.initial_capacity = 1;
  source.configure(settings);
  EXPECT_TRUE(eventually([&] { return source.status().holders.size() == 1; }));
  source.close();
  EXPECT_TRUE(eventually([&] { return source.status().holders.empty(); }));
}

}  // namespace
}  // namespace reeve::resources
