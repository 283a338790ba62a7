// Who uses how much of a shared resource, as plain values for `status`, `why` and the metrics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace reeve::accounts {

/// One running version of an application. The server's own work has an empty name.
struct Owner {
  std::string application;
  int version = 0;

  auto operator<=>(const Owner&) const = default;
};

/// What a resource is called, and what an operator can do about it.
struct Description {
  std::string name;       ///< a stable word for JSON and metrics, such as "connections"
  std::string unit;       ///< in the plural, such as "bytes"
  std::string setting;    ///< the element of config.xml that sets the total; empty if the total is fixed
  bool is_cache = false;  ///< having no more of it only costs some speed
};

struct AccountStatement {
  Owner owner;
  std::size_t used = 0;
  std::size_t floor = 0;
  std::size_t available = 0;     ///< how much more it could take now, without another account giving way
  std::uint64_t refused = 0;     ///< how often it was refused, or had to give something back
  std::size_t last_refused = 0;  ///< how much it had asked for when it was last refused
};

struct Statement {
  Description resource;
  std::size_t total = 0;
  std::size_t used = 0;
  std::vector<AccountStatement> accounts;  ///< in the order in which they were opened
};

}  // namespace reeve::accounts
