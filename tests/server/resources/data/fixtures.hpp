// What the tests of data sources have in common.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "server/resources/data/data_source.hpp"
#include "server/support/files.hpp"
#include "tests/server/resources/fixtures.hpp"

namespace reeve::resources {

using Row = std::vector<SqlValue>;
using ::testing::StartsWith;

/// The SQLSTATE of the DataError that `action` throws, a space, and its text.
inline std::string failure_of(const std::function<void()>& action) {
  try {
    action();
    return "no error";
  } catch (const DataError& error) {
    return error.sql_state() + " " + error.what();
  }
}

/// A running version of an application.
struct TestApplication {
  Borrower borrower() const { return {{name, 1}, cancellation.get_token()}; }

  void force(DataSource& source) {
    cancellation.request_stop();
    source.revoke_cancelled();
  }

  std::string name;
  std::stop_source cancellation{};
};

/// Starts a PostgreSQL server for each test.
class PostgresqlSource : public ::testing::Test {
 protected:
  void SetUp() override {
    const int status = control("start");
    if (status == 77) GTEST_SKIP() << "PostgreSQL is not installed";
    ASSERT_EQ(status, 0);
    const std::string url = read_file(folder / "output");
    settings.connection.url = url.substr(0, url.find('\n')) + "?user=reeve";
  }
  void TearDown() override {
    background->close();
    control("stop");
  }

  int control(const char* verb) const {
    const auto command = fmt::format("'{0}' {1} '{2}' > '{2}/output'", POSTGRES_SCRIPT, verb, folder.path().string());
    return WEXITSTATUS(std::system(command.c_str()));
  }

  TempFolder folder;
  std::shared_ptr<ManualExecutor> background = std::make_shared<ManualExecutor>();
  DataSourceSettings settings{.name = "Db", .connection = {.password = "reeve-test-password"}, .max_capacity = 3};
};

}  // namespace reeve::resources
