// The parameters, results and errors of statements, which are the same for every kind of database.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace reeve::resources {

struct Blob {
  std::string bytes;

  bool operator==(const Blob&) const = default;
};

/// std::monostate is NULL.
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string, Blob>;

/// It refers to its text and its parameters, and owns neither.
struct SqlStatement {
  std::string_view sql;
  std::span<const SqlValue> parameters;
};

struct SqlResult {
  std::vector<std::string> columns;
  std::vector<std::vector<SqlValue>> rows;
  std::uint64_t rows_changed = 0;
};

/// The database refused a statement, or cannot be reached. The text holds no password.
class DataError : public std::runtime_error {
 public:
  explicit DataError(const std::string& reason, std::string sql_state = {})
      : std::runtime_error{reason}, sql_state_(std::move(sql_state)) {}

  /// Five characters; see sql_state.hpp. Empty for an error in the settings, which no application sees.
  const std::string& sql_state() const { return sql_state_; }

 private:
  std::string sql_state_;
};

/// No connection became free in time. The text lists the holders of the connections.
class ReserveTimeout : public DataError {
 public:
  using DataError::DataError;
};

}  // namespace reeve::resources
