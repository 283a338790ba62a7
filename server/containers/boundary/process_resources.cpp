#include "server/containers/boundary/process_resources.hpp"

#include <sys/resource.h>

#include <algorithm>

namespace reeve::containers {
namespace {

/// Each has a socket, and most file descriptors must be left for connections.
std::size_t total_of_callback_threads() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<rlim_t>(1024, descriptors.rlim_cur / 8);
}

}  // namespace

ProcessResources::ProcessResources()
    : callback_threads_({"callback-threads", "threads", ""}, total_of_callback_threads()),
      message_bytes_({"process-messages", "bytes", ""}, std::size_t{1} << 30U) {}

std::vector<accounts::Statement> ProcessResources::statements() const {
  const Lock lock{mutex_};
  return {callback_threads_.statement(), message_bytes_.statement()};
}

ProcessResources::Allowance::Allowance(Mutex& mutex, accounts::SharedResource& resource, const accounts::Owner& owner)
    : mutex_(mutex) {
  const Lock lock{mutex_};
  account_.emplace(resource, owner);
}

ProcessResources::Allowance::~Allowance() {
  const Lock lock{mutex_};
  account_.reset();
}

host::Permit ProcessResources::Allowance::reserve(std::size_t amount) {
  if (const Lock lock{mutex_}; !account_->try_take(amount)) return nullptr;
  return {this, [self = shared_from_this(), amount](void* /*permit*/) {
            const Lock lock{self->mutex_};
            self->account_->give_back(amount);
          }};
}

}  // namespace reeve::containers
