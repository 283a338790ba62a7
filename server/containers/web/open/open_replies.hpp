// A version's replies that stay open after their handlers have returned: deferred replies, event streams and
// WebSockets. They are told when the version begins to end, so that none keeps it loaded. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "server/support/mutex.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::containers {

enum class VersionEnd : std::uint8_t {
  draining,  ///< it has left service, and finishes what it has accepted
  forced,    ///< the time for that is up
  crashed,
};

class OpenReply {
 public:
  /// Called on any thread with no lock held, perhaps several times. Must not block.
  virtual void version_ends(VersionEnd end) noexcept = 0;

 protected:
  ~OpenReply() = default;
};

class OpenReplies {
 public:
  /// If the version has begun to end already, `reply` is told within this call.
  void add(const std::shared_ptr<OpenReply>& reply) EXCLUDES(mutex_);

  void announce(VersionEnd end) EXCLUDES(mutex_);

  /// Whether a request has been deferred and is not yet answered.
  bool has_deferred() const { return deferred_count > 0; }
  std::atomic<std::size_t> deferred_count{0};

 private:
  Mutex mutex_;
  std::optional<VersionEnd> end_ GUARDED_BY(mutex_);
  WeakList<OpenReply> replies_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
