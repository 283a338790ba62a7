#include "server/containers/data/lease_handle.hpp"

#include "server/containers/data/sql_messages.hpp"

namespace reeve::containers {
namespace {

/// Keeps a flag true while it lives.
class RaisedFlag {
 public:
  explicit RaisedFlag(std::atomic<bool>& flag) : flag_(flag) { flag_ = true; }
  ~RaisedFlag() { flag_ = false; }
  RaisedFlag(const RaisedFlag&) = delete;
  RaisedFlag& operator=(const RaisedFlag&) = delete;

 private:
  std::atomic<bool>& flag_;
};

}  // namespace

bool LeaseHandle::receive(Call& call) {
  const Lock lock{mutex_};
  if (call.operation == REEVE_EXECUTE) {
    const auto [sql, parameters] = call.message.read<wire::Text, wire::Reader>();
    const RaisedFlag executing{is_executing_};
    call.answer = pack_sql_result(lease_.execute(sql, unpack_sql_parameters(parameters)));
  } else if (call.operation == REEVE_EXECUTE_BATCH) {
    const RaisedFlag executing{is_executing_};
    run_sql_batch(call, lease_);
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

bool LeaseHandle::lend(const std::function<bool(resources::ConnectionLease&)>& use) {
  if (is_executing_) return false;
  const Lock lock{mutex_};
  return use(lease_);
}

void LeaseScope::record(const ApplicationContext& version, const resources::DataSource& source,
                        const std::shared_ptr<LeaseHandle>& lease) {
  if (innermost == nullptr) return;
  std::erase_if(innermost->entries_, [](const Entry& entry) { return entry.lease.expired(); });
  innermost->entries_.push_back({&version, &source, lease});
}

std::vector<std::shared_ptr<LeaseHandle>> LeaseScope::held(const ApplicationContext& version,
                                                           const resources::DataSource& source) {
  std::vector<std::shared_ptr<LeaseHandle>> leases;
  if (innermost == nullptr) return leases;
  for (const Entry& entry : innermost->entries_) {
    if (entry.version != &version || entry.source != &source) continue;
    if (auto lease = entry.lease.lock()) leases.push_back(std::move(lease));
  }
  return leases;
}

}  // namespace reeve::containers
