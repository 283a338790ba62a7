// Serves the control API on the domain's Unix socket, to the server's own user and to root.
//
// A call is read on an event thread and runs on a reserved pool, so it is answered however sick the applications are.
#pragma once

#include <array>
#include <memory>

#include "server/deployment/running_domain.hpp"
#include "server/threads/named/named_pool.hpp"

namespace reeve::admin {

class ControlSocket {
 public:
  ControlSocket(deployment::RunningDomain& domain, UniqueFd listener);

  /// Takes no more calls, and waits for the replies that are under way.
  void close(TimePoint deadline);

 private:
  struct Pool {
    Pool(threads::Workers& workers, const std::string& name, std::size_t size);

    threads::NamedPool pool;
    const std::shared_ptr<threads::Executor> lane = pool.open_lane("", true);
  };

  void receive(http::Exchange& exchange);

  deployment::RunningDomain& domain_;
  const Logger log_;
  std::array<Pool, 3> pools_;  ///< by Lane
  http::Server server_;
};

}  // namespace reeve::admin
