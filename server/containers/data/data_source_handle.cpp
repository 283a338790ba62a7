#include "server/containers/data/data_source_handle.hpp"

#include <algorithm>
#include <array>

#include "server/containers/boundary/library.hpp"
#include "server/containers/data/lease_handle.hpp"
#include "server/containers/data/sql_messages.hpp"
#include "server/resources/data/data_sources.hpp"
#include "server/resources/data/jdbc_url.hpp"
#include "server/support/call_context.hpp"
#include "server/support/thread_name.hpp"

namespace reeve::containers {
namespace {

std::string product_of(const resources::DataSourceStatus& status) {
  if (status.state == resources::DataSourceStatus::State::unavailable) {
    throw resources::DataError{fmt::format("data source '{}' is unavailable: {}", status.name, status.reason), "08001"};
  }
  return std::string{resources::driver_name_of(status.url)};
}

}  // namespace

bool DataSourceHandle::receive(Call& call) {
  constexpr std::array own{REEVE_LEASE, REEVE_EXECUTE, REEVE_EXECUTE_BATCH, REEVE_DATABASE_PRODUCT};
  if (std::ranges::find(own, call.operation) == own.end()) return false;
  const ApplicationContext& context = call.library.context();
  const auto source = context.services.data_sources.find(name_);
  if (!source) throw Failure{REEVE_NOT_FOUND, fmt::format("data source '{}' is no longer in the domain", name_)};
  if (call.operation == REEVE_DATABASE_PRODUCT) {
    call.reply(product_of(source->status()));
    return true;
  }
  std::string holder = fmt::format("{} under '{}' on thread '{}'", context.application,
                                   CallScope::current_work_manager(), this_thread_name);
  if (call.operation == REEVE_EXECUTE) {
    const auto [sql, values] = call.message.read<wire::Text, wire::Reader>();
    const std::vector<resources::SqlValue> parameters = unpack_sql_parameters(values);
    call.answer =
        pack_sql_result(source->execute(holder, context.data_source_client.borrower_for(source), {sql, parameters}));
  } else if (call.operation == REEVE_EXECUTE_BATCH) {
    resources::ConnectionLease lease = context.data_source_client.lease(source, std::move(holder));
    run_sql_batch(call, lease);
  } else {
    auto lease = std::make_shared<LeaseHandle>(context.data_source_client.lease(source, std::move(holder)));
    LeaseScope::record(context, *source, lease);
    call.reply(call.library.handles().add(std::move(lease)));
  }
  return true;
}

}  // namespace reeve::containers
