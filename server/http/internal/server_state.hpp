// What a Server's event threads share. Thread-safe.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <utility>

#include "server/http/server.hpp"
#include "server/support/mutex.hpp"
#include "server/support/throttle.hpp"

namespace reeve::http {

class ServerState {
 public:
  ServerState(Logger logger, Handler request_handler) : log(std::move(logger)), handler(std::move(request_handler)) {}

  /// The listener and each open connection are a use.
  void add_use() {
    const Lock lock{mutex_};
    ++uses_;
  }

  /// False if no use is left. The Server and its event loops may then be gone.
  bool try_add_use() {
    const Lock lock{mutex_};
    if (uses_ > 0) ++uses_;
    return uses_ > 0;
  }

  void end_use() {
    const Lock lock{mutex_};
    if (--uses_ == 0) unused_.notify_all();
  }

  bool wait_until_unused(TimePoint deadline) {
    const Lock lock{mutex_};
    while (uses_ > 0) {
      if (!unused_.wait(mutex_, deadline)) break;
    }
    return uses_ == 0;
  }

  const Logger log;
  Handler handler;  ///< emptied once no connection is left to call it

  std::atomic<std::uint64_t> open_connections{0};
  std::atomic<std::uint64_t> accepted_connections{0};
  std::atomic<std::uint64_t> refused_connections{0};
  std::atomic<std::uint64_t> open_refusals{0};  ///< refused connections that have not yet closed
  std::atomic<std::uint64_t> accept_failures{0};
  std::atomic<std::uint64_t> bad_requests{0};
  std::atomic<std::uint64_t> timeouts{0};
  std::atomic<std::uint64_t> open_websockets{0};
  std::atomic<std::uint64_t> http2_connections{0};
  std::atomic<std::uint64_t> reset_streams{0};

  std::atomic<bool> is_shutting_down{false};  ///< set before the shards are told

  // One for each kind of trouble, so that none hides another.
  static constexpr auto between_warnings = std::chrono::minutes(1);
  Throttle accept_warnings{between_warnings};
  Throttle connection_warnings{between_warnings};

 private:
  Mutex mutex_;
  Condition unused_;
  std::size_t uses_ GUARDED_BY(mutex_) = 0;
};

/// A connection on its way from the listener to its event thread.
struct AcceptedSocket {
  UniqueFd fd;
  Peer peer;
  bool is_refused = false;
  CertificateRef certificate;
};

}  // namespace reeve::http
