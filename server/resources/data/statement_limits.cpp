#include "server/resources/data/statement_limits.hpp"

#include <string>
#include <variant>

#include <fmt/core.h>

#include "server/resources/data/sql_state.hpp"

namespace reeve::resources {

DataError cancellation_error() {
  return DataError{"cancelled, because the application is being stopped", sql_state::cancelled};
}

void StatementMeter::count(const std::vector<SqlValue>& row) {
  result_size_ += sizeof(std::vector<SqlValue>) + row.size() * sizeof(SqlValue);
  for (const SqlValue& value : row) {
    if (const auto* text = std::get_if<std::string>(&value)) result_size_ += text->size();
    if (const auto* blob = std::get_if<Blob>(&value)) result_size_ += blob->bytes.size();
  }
}

bool StatementMeter::must_end() const {
  return limits_.cancellation.stop_requested() || is_too_large() || (deadline_ != never && Clock::now() >= deadline_);
}

DataError StatementMeter::error() const {
  if (limits_.cancellation.stop_requested()) return cancellation_error();
  if (is_too_large()) return size_error();
  return DataError{fmt::format("the statement was cancelled at its timeout of {:g} s", to_seconds(limits_.timeout)),
                   sql_state::cancelled};
}

DataError StatementMeter::size_error() const {
  return DataError{fmt::format("the result is larger than the data source's max-result-size of {} bytes; select fewer "
                               "rows at a time, or raise that setting",
                               limits_.max_result_size),
                   sql_state::too_large};
}

}  // namespace reeve::resources
