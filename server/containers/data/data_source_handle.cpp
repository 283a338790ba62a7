#include "server/containers/data/data_source_handle.hpp"

#include <bit>
#include <variant>
#include <vector>

#include "server/containers/boundary/library.hpp"
#include "server/resources/data/data_sources.hpp"
#include "server/support/call_context.hpp"
#include "server/support/thread_name.hpp"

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

class LeaseHandle final : public HandleTarget {
 public:
  explicit LeaseHandle(resources::ConnectionLease lease) : lease_(std::move(lease)) {}

  bool receive(Call& call) override {
    if (call.operation == REEVE_EXECUTE) {
      execute(call);
    } else if (call.operation == REEVE_TRANSACTION) {
      const auto step = call.message.next<std::uint32_t>();
      if (step == REEVE_BEGIN) lease_.begin();
      if (step == REEVE_COMMIT) lease_.commit();
      if (step == REEVE_ROLLBACK) lease_.rollback();
    } else {
      return false;
    }
    return true;
  }

 private:
  void execute(Call& call) {
    auto [sql, given] = call.message.read<wire::Text, wire::Reader>();
    std::vector<resources::SqlValue> parameters;
    while (!given.at_end()) parameters.push_back(next_sql_value(given));

    const resources::SqlResult result = lease_.execute(sql, parameters);
    std::string values;
    for (const auto& row : result.rows) {
      for (const resources::SqlValue& value : row) std::visit(SqlValuePacker{values}, value);
    }
    call.reply(result.rows_changed, result.columns, values);
  }

  resources::ConnectionLease lease_;
};

}  // namespace

bool DataSourceHandle::receive(Call& call) {
  if (call.operation != REEVE_LEASE) return false;
  const ApplicationContext& context = call.library.context();
  const auto source = context.services.data_sources.find(name_);
  if (!source) throw Failure{REEVE_NOT_FOUND, fmt::format("data source '{}' is no longer in the domain", name_)};
  std::string holder = fmt::format("{} under '{}' on thread '{}'", context.application,
                                   CallScope::current_work_manager(), this_thread_name);
  auto lease = std::make_shared<LeaseHandle>(context.data_source_client.lease(source, std::move(holder)));
  call.reply(call.library.handles().add(std::move(lease)));
  return true;
}

}  // namespace reeve::containers
