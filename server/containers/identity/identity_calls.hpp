// Serves one application's calls to issue tokens and to hash passwords. Thread-safe. The work is done on the calling
// worker, so its CPU time counts as the application's.
#pragma once

#include "server/containers/boundary/call.hpp"
#include "server/resources/users/password_hasher.hpp"

namespace reeve::containers {

class Module;

class IdentityCalls {
 public:
  /// Returns false for an operation that is not one of these.
  bool receive(const Module& module, Call& call);

 private:
  resources::PasswordHasher passwords_;
};

}  // namespace reeve::containers
