#include "server/containers/data/sql_messages.hpp"

#include <bit>
#include <cstdint>
#include <deque>
#include <variant>

#include "server/containers/boundary/call.hpp"
#include "server/resources/data/data_source.hpp"

namespace reeve::containers {
namespace {

resources::SqlValue next_sql_value(wire::Reader& values) {
  const auto [type, bytes] = values.read<std::uint32_t, wire::Text>();
  switch (type) {
    case REEVE_NULL: return {};
    case REEVE_INTEGER: return wire::Reader{bytes}.next<std::int64_t>();
    case REEVE_REAL: return std::bit_cast<double>(wire::Reader{bytes}.next<wire::Number>());
    case REEVE_TEXT: return std::string{bytes};
    case REEVE_BLOB: return resources::Blob{std::string{bytes}};
    default: throw Failure{REEVE_FAILED, "a parameter has a type that this server does not know"};
  }
}

struct SqlValuePacker {
  void operator()(std::monostate /*null*/) const { wire::append(values, REEVE_NULL, ""); }
  void operator()(std::int64_t integer) const { wire::append(values, REEVE_INTEGER, wire::pack(integer)); }
  void operator()(double real) const {
    wire::append(values, REEVE_REAL, wire::pack(std::bit_cast<wire::Number>(real)));
  }
  void operator()(const std::string& text) const { wire::append(values, REEVE_TEXT, text); }
  void operator()(const resources::Blob& blob) const { wire::append(values, REEVE_BLOB, blob.bytes); }

  std::string& values;
};

}  // namespace

std::vector<resources::SqlValue> unpack_sql_parameters(wire::Reader values) {
  std::vector<resources::SqlValue> parameters;
  while (!values.at_end()) parameters.push_back(next_sql_value(values));
  return parameters;
}

std::string pack_sql_result(const resources::SqlResult& result) {
  std::string values;
  for (const auto& row : result.rows) {
    for (const resources::SqlValue& value : row) std::visit(SqlValuePacker{values}, value);
  }
  return wire::pack(result.rows_changed, result.columns, values);
}

void run_sql_batch(Call& call, resources::ConnectionLease& lease) {
  std::deque<std::vector<resources::SqlValue>> parameters;
  std::vector<resources::SqlStatement> batch;
  for (auto statements = call.message.next<wire::Reader>(); !statements.at_end();) {
    const auto [sql, values] = statements.read<wire::Text, wire::Reader>();
    batch.push_back({sql, parameters.emplace_back(unpack_sql_parameters(values))});
    if (batch.size() > resources::ConnectionLease::largest_batch) break;  // which is then refused
  }
  for (const resources::SqlResult& result : lease.execute_batch(batch)) call.reply(pack_sql_result(result));
}

}  // namespace reeve::containers
