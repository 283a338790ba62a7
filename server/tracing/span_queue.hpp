// The spans that wait for the collector. Applications share its places through accounts, so when it is full, the spans
// that are dropped belong to the application that has queued most. Not thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "server/accounts/shared_resource.hpp"
#include "server/tracing/span_data.hpp"

namespace reeve::tracing {

class SpanQueue {
 public:
  void set_total(std::size_t spans) { places_.set_total(spans); }

  /// Drops the newest span of a larger borrower if need be, or else this one.
  void push(SpanData span);

  /// Takes the oldest span of each application in turn.
  std::vector<SpanData> take(std::size_t most);

  std::size_t size() const { return places_.used(); }
  std::uint64_t dropped() const { return dropped_; }
  accounts::Statement statement() const { return places_.statement(); }

 private:
  struct OwnSpans : accounts::Account {
    using Account::Account;

    std::deque<SpanData> spans;
  };

  accounts::SharedResource places_{{"span-queue", "spans", "max-queue-size"}, 0};
  std::map<std::string, OwnSpans> applications_;  ///< those that have spans here, or had some at the last take()
  std::uint64_t dropped_ = 0;
};

}  // namespace reeve::tracing
