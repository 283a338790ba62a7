// Runs the calls of the control API, whichever socket they came from, and logs each change with who made it.
// Thread-safe.
//
// Calls run on threads that applications never use, so they are answered even while every worker is blocked.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/admin/api/api_route.hpp"
#include "server/http/exchange.hpp"
#include "server/threads/named/named_pool.hpp"

namespace reeve::admin {

/// Finishes an exchange with a JSON object that has `reason` as its `error`.
void refuse_call(http::Exchange& exchange, int status, std::string_view reason,
                 std::optional<http::Header> header = std::nullopt);

/// Finishes an exchange with status 200, or with 422 if the reply has an `error`.
void reply_with(http::Exchange& exchange, const json::object& reply);

/// Up to `size` threads for the server's own use. The first `kept` stay once started; the others end when idle.
struct ReservedPool {
  ReservedPool(threads::Workers& workers, const std::string& name, std::size_t size, std::size_t kept = 0);

  threads::NamedPool pool;
  const std::shared_ptr<threads::Executor> executor = pool.open_executor({""}, true);
};

class CallRunner {
 public:
  /// While `is_starting` returns true, the only change that is accepted is a shutdown.
  CallRunner(threads::Workers& workers, Logger log, std::vector<ApiRoute> routes, std::function<bool()> is_starting);

  /// Null if there is none.
  const ApiRoute* find_route(std::string_view path) const;

  /// Runs a call whose caller has been authorised, and finishes the exchange. A null `route` gets a 404. Does not
  /// block.
  void run(http::Exchange& exchange, const ApiRoute* route, std::string who, AdminPort& port);

  /// Runs `answer` on a thread for reading calls. It must finish the exchange, and must not throw after that.
  void read(http::Exchange& exchange, std::function<void()> answer) {
    submit(CallKind::reading, exchange, std::move(answer));
  }

  const Logger& log() const { return log_; }

 private:
  void submit(CallKind kind, http::Exchange& exchange, std::function<void()> answer);
  void serve(http::Exchange& exchange, const ApiRoute& route, const std::string& who, AdminPort& port);

  const Logger log_;
  const std::vector<ApiRoute> routes_;
  const std::function<bool()> is_starting_;
  std::array<ReservedPool, 3> pools_;  ///< one for each CallKind
};

}  // namespace reeve::admin
