// Runs the calls of the control API, from whichever socket, and logs each change with who made it. Thread-safe.
//
// Calls run on reserved pools, so they are answered however sick the applications are.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>

#include "server/admin/api/routes.hpp"
#include "server/threads/named/named_pool.hpp"

namespace reeve::admin {

/// Finishes an exchange with an `error`.
void refuse_call(http::Exchange& exchange, int status, std::string_view reason,
                 std::optional<http::Header> header = std::nullopt);

void reply_with(http::Exchange& exchange, const json::object& reply);

/// Threads of the server's own, which exist only while they are needed, but for the first `kept`.
struct ReservedPool {
  ReservedPool(threads::Workers& workers, const std::string& name, std::size_t size, std::size_t kept = 0);

  threads::NamedPool pool;
  const std::shared_ptr<threads::Executor> executor = pool.open_lane("", true);
};

class CallRunner {
 public:
  explicit CallRunner(domain::RunningDomain& domain);

  /// For a caller who has been let in. `route` may be null. Does not block.
  void run(http::Exchange& exchange, const ApiRoute* route, std::string who, AdminPort& port);

  /// Has `answer`, which must not throw once it has, finish the exchange on a thread of the reading lane.
  void read(http::Exchange& exchange, std::function<void()> answer) {
    submit(CallKind::reading, exchange, std::move(answer));
  }

  const Logger& log() const { return log_; }

 private:
  void submit(CallKind kind, http::Exchange& exchange, std::function<void()> answer);
  void serve(http::Exchange& exchange, const ApiRoute& route, const std::string& who, AdminPort& port);

  domain::RunningDomain& domain_;
  const Logger log_;
  std::array<ReservedPool, 3> pools_;  ///< by CallKind
};

}  // namespace reeve::admin
