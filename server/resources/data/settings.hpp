#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "server/support/clock.hpp"

namespace reeve::resources {

/// How to reach a database. Several of these may hold a password: never print them.
struct ConnectionSettings {
  std::string url;
  std::map<std::string, std::string> properties;  ///< such as `user`; the URL's own parameters win
  std::string password;
  std::filesystem::path password_file;  ///< read at each connect; wins over every other password
  std::filesystem::path base_folder;    ///< what relative paths start from

  bool operator==(const ConnectionSettings&) const = default;
};

struct DataSourceSettings {
  std::string name;
  std::vector<std::string> jndi_names;
  ConnectionSettings connection;
  std::size_t initial_capacity = 1;
  std::size_t max_capacity = 15;
  Duration reserve_timeout = std::chrono::seconds{10};  ///< zero: do not wait; Duration::max(): wait for ever
  bool test_on_reserve = false;
  std::string test_query = "SELECT 1";

  bool operator==(const DataSourceSettings&) const = default;
};

}  // namespace reeve::resources
