// What ends a statement early: its application is stopped, it takes too long, or its result is too large.
#pragma once

#include <cstddef>
#include <stop_token>
#include <vector>

#include "server/resources/data/settings.hpp"
#include "server/resources/data/value.hpp"
#include "server/support/clock.hpp"

namespace reeve::resources {

struct StatementLimits {
  std::stop_token cancellation;
  Duration timeout = Duration::max();
  std::size_t max_result_size = default_max_result_size;
  std::size_t statement_cache_size = 0;  ///< how many prepared statements the connection may keep
};

/// The error of any call that ends because its application was stopped.
DataError cancellation_error();

/// Compares one running statement with its limits. The time starts at construction.
class StatementMeter {
 public:
  explicit StatementMeter(const StatementLimits& limits)
      : limits_(limits), deadline_(after(Clock::now(), limits.timeout)) {}

  const StatementLimits& limits() const { return limits_; }
  TimePoint deadline() const { return deadline_; }

  /// Adds the memory that `row` takes to the size of the result.
  void count(const std::vector<SqlValue>& row);
  void forget_rows() { result_size_ = 0; }
  bool is_too_large() const { return result_size_ > limits_.max_result_size; }

  /// Whether the statement was cancelled or has passed a limit.
  bool must_end() const;

  /// Says why must_end() is true.
  DataError error() const;
  DataError size_error() const;

 private:
  StatementLimits limits_;
  TimePoint deadline_;
  std::size_t result_size_ = 0;
};

}  // namespace reeve::resources
