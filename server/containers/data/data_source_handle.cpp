#include "server/containers/data/data_source_handle.hpp"

#include "server/containers/boundary/library.hpp"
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
    const auto [sql, parameters] = call.message.read<wire::Text, wire::Reader>();
    const resources::SqlResult result = lease_.execute(sql, unpack_sql_parameters(parameters));
    call.reply(result.rows_changed, result.columns, pack_sql_rows(result));
  }

  resources::ConnectionLease lease_;
};

}  // namespace

bool DataSourceHandle::receive(Call& call) {
  if (call.operation != REEVE_LEASE && call.operation != REEVE_DATABASE_PRODUCT) return false;
  const ApplicationContext& context = call.library.context();
  const auto source = context.services.data_sources.find(name_);
  if (!source) throw Failure{REEVE_NOT_FOUND, fmt::format("data source '{}' is no longer in the domain", name_)};
  if (call.operation == REEVE_DATABASE_PRODUCT) {
    call.reply(product_of(source->status()));
    return true;
  }
  std::string holder = fmt::format("{} under '{}' on thread '{}'", context.application,
                                   CallScope::current_work_manager(), this_thread_name);
  auto lease = std::make_shared<LeaseHandle>(context.data_source_client.lease(source, std::move(holder)));
  call.reply(call.library.handles().add(std::move(lease)));
  return true;
}

}  // namespace reeve::containers
