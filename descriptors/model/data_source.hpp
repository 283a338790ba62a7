// A data source, as a plain value with its defaults.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/model/scheduling.hpp"

namespace reeve::descriptors {

struct DataSource {
  std::string name;
  Location location;
  Targets targets;
  std::vector<std::string> jndi_names;
  std::string driver;

  // Never show these: a URL or a property can hold a password too.
  std::string url;
  std::string user;
  std::string password;                                // `password`, else the property of that name
  std::optional<std::filesystem::path> password_file;  // absolute; not read here
  std::map<std::string, std::string> properties;       // without user and password

  int initial_capacity = 1;
  int max_capacity = 15;
  std::optional<std::chrono::seconds> reserve_timeout = std::chrono::seconds{10};  // none: for ever; 0: no wait
  std::optional<int> max_waiters;

  bool test_on_reserve = false;
  std::chrono::seconds trust_idle_for{0};
  std::optional<std::chrono::seconds> test_idle_after;
  std::string test_query = "SELECT 1";

  std::string init_sql;  // never show it: it may set a key or a password
  std::optional<std::chrono::seconds> statement_timeout;
  std::optional<std::int64_t> max_result_size;  // none: the server's default
  int statement_cache_size = 100;

  bool operator==(const DataSource&) const = default;
};

}  // namespace reeve::descriptors
