// What applications' own processes can make the server hold, beyond the workers that call them: threads that serve the
// applications' own threads, and memory for large messages. Each running version has an account for both. Thread-safe.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "modules/host/ipc_channel.hpp"
#include "server/accounts/shared_resource.hpp"
#include "server/support/mutex.hpp"

namespace reeve::containers {

class ProcessResources {
 public:
  /// One version's account for one resource. Its permits keep it open.
  class Allowance : public std::enable_shared_from_this<Allowance> {
   public:
    Allowance(Mutex& mutex, accounts::SharedResource& resource, const accounts::Owner& owner);
    ~Allowance();
    Allowance(const Allowance&) = delete;
    Allowance& operator=(const Allowance&) = delete;

    host::Permit reserve(std::size_t amount) EXCLUDES(mutex_);

   private:
    Mutex& mutex_;
    std::optional<accounts::Account> account_ GUARDED_BY(mutex_);
  };

  ProcessResources();

  std::shared_ptr<Allowance> callback_threads_for(const accounts::Owner& owner) {
    return std::make_shared<Allowance>(mutex_, callback_threads_, owner);
  }
  std::shared_ptr<Allowance> message_bytes_for(const accounts::Owner& owner) {
    return std::make_shared<Allowance>(mutex_, message_bytes_, owner);
  }

  std::vector<accounts::Statement> statements() const EXCLUDES(mutex_);

 private:
  mutable Mutex mutex_;  ///< guards both resources and their accounts
  accounts::SharedResource callback_threads_;
  accounts::SharedResource message_bytes_;
};

}  // namespace reeve::containers
