#include "server/domain/shared_resources.hpp"

#include "server/domain/running_domain.hpp"

namespace reeve::domain {

std::vector<accounts::Statement> shared_resources([[maybe_unused]] RunningDomain& domain) {
  std::vector<accounts::Statement> all;
  // The pool

  // HTTP

  // The containers and the log

  // Data sources

  return all;
}

}  // namespace reeve::domain
