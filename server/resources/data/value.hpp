// What goes into a statement and what comes out, whichever the database.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace reeve::resources {

struct Blob {
  std::string bytes;

  bool operator==(const Blob&) const = default;
};

/// std::monostate is NULL.
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string, Blob>;

struct SqlResult {
  std::vector<std::string> columns;
  std::vector<std::vector<SqlValue>> rows;
  std::uint64_t rows_changed = 0;
};

/// The database refused a statement, or cannot be reached. The text holds no password.
class DataError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// No connection became free in time. The text lists those who hold them.
class ReserveTimeout : public DataError {
 public:
  using DataError::DataError;
};

}  // namespace reeve::resources
