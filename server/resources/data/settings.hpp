#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <map>
#include <string>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::resources {

inline constexpr std::size_t default_max_result_size = std::size_t{64} << 20;

/// How to open a connection. Several of these may hold a password: never print them.
struct ConnectionSettings {
  std::string url;
  std::map<std::string, std::string> properties;  ///< such as `user`; the URL's own parameters win
  std::string password;
  std::filesystem::path password_file;  ///< read at each connect; wins over every other password
  std::filesystem::path base_folder;    ///< what relative paths start from
  std::string init_sql;                 ///< run on each new connection

  bool operator==(const ConnectionSettings&) const = default;
};

/// For each span of time, Duration::max() means that there is no limit.
struct DataSourceSettings {
  std::string name;
  std::vector<std::string> jndi_names;
  ConnectionSettings connection;
  std::size_t initial_capacity = 1;
  std::size_t max_capacity = 15;
  Duration reserve_timeout = std::chrono::seconds{10};  ///< zero: do not wait
  std::size_t max_waiters = std::numeric_limits<std::size_t>::max();

  bool test_on_reserve = false;
  Duration trust_idle_for{};                   ///< `test_on_reserve` skips a connection that was used this recently
  Duration test_idle_after = Duration::max();  ///< a connection idle for this long is tested in any case
  std::string test_query = "SELECT 1";

  Duration statement_timeout = Duration::max();
  std::size_t max_result_size = default_max_result_size;
  std::size_t statement_cache_size = 100;  ///< for each connection

  bool operator==(const DataSourceSettings&) const = default;
};

}  // namespace reeve::resources
