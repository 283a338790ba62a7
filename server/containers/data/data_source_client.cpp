#include "server/containers/data/data_source_client.hpp"

#include "server/resources/data/data_source.hpp"

namespace reeve::containers {

resources::Borrower DataSourceClient::borrower_for(const std::shared_ptr<resources::DataSource>& source) {
  const Lock lock{mutex_};
  used_.insert(source);
  return {owner_, cancellation_.get_token()};
}

resources::ConnectionLease DataSourceClient::lease(const std::shared_ptr<resources::DataSource>& source,
                                                   std::string label) {
  return source->lease(std::move(label), borrower_for(source));
}

void DataSourceClient::cancel() {
  std::set<std::shared_ptr<resources::DataSource>> used;
  {
    const Lock lock{mutex_};
    cancellation_.request_stop();
    used.swap(used_);
  }
  for (const auto& source : used) source->revoke_cancelled();
}

void DataSourceClient::resume() {
  const Lock lock{mutex_};
  if (cancellation_.stop_requested()) cancellation_ = std::stop_source{};
}

}  // namespace reeve::containers
