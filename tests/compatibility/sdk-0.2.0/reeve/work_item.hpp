// Work that has been scheduled: its status, its result, and waiting for it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <reeve/context.hpp>
#include <reeve/detail/boundary.hpp>

namespace reeve::inline v1 {

enum class WorkStatus : std::uint8_t { accepted, rejected, started, completed };

struct WorkEvent {
  WorkStatus status;
  std::exception_ptr error;  ///< the Rejected, or what the work threw
};

/// Is called with `accepted`, and then with either `rejected`, or `started` and `completed`. What it throws is logged.
using WorkListener = std::function<void(const WorkEvent&)>;

namespace detail {

/// What a work item's handles share with its task. `error` is written before the status that publishes it.
struct WorkState {
  virtual ~WorkState() = default;

  /// Called when a wait finds that the job has ended. `outcome` is a reeve_job_state.
  virtual void on_ended(std::uint32_t outcome, const std::string& reason) {
    if (outcome == REEVE_JOB_REJECTED) reject(reason);
  }

  void enter(WorkStatus next) {
    status = next;
    if (!listener) return;
    try {
      listener({next, error});
    } catch (...) {
      logger().error("a work listener threw: " + describe(std::current_exception()));
    }
    if (next == WorkStatus::rejected || next == WorkStatus::completed) listener = nullptr;
  }

  /// May be called twice: by the server, and by a thread that waits for the item.
  void reject(const std::string& reason) {
    const std::lock_guard lock{status_mutex};
    if (status == WorkStatus::rejected) return;
    error = std::make_exception_ptr(Rejected{reason});
    enter(WorkStatus::rejected);
  }

  WorkListener listener;
  std::stop_source release;
  std::atomic<WorkStatus> status{WorkStatus::accepted};
  std::exception_ptr error;
  std::recursive_mutex status_mutex;
};

template <typename Result>
struct WorkResult : WorkState {
  std::optional<std::conditional_t<std::is_void_v<Result>, std::monostate, Result>> value;
};

}  // namespace detail

/// A work item of any result type. Copies are the same item. Thread-safe. Dropping it does not cancel the work.
class AnyWorkItem {
 public:
  AnyWorkItem(std::shared_ptr<detail::WorkState> state, detail::Resource job)
      : state_(std::move(state)), job_(std::move(job)) {}

  WorkStatus status() const { return state_->status; }

  /// Asks the work to end, through its std::stop_token.
  void release() const { state_->release.request_stop(); }

  /// Waits until it has completed or been rejected. Throws Deadlock if that can never happen.
  void wait() const { finished_among({*this}, true, wire::no_timeout); }

  /// Returns false if the time passed first.
  template <typename Rep, typename Period>
  bool wait_for(std::chrono::duration<Rep, Period> timeout) const {
    return !finished_among({*this}, true, detail::to_timeout(timeout)).empty();
  }

  friend bool operator==(const AnyWorkItem& left, const AnyWorkItem& right) { return left.state_ == right.state_; }

  /// For the SDK: waits, and returns the positions of the items that have finished.
  static std::vector<std::size_t> finished_among(const std::vector<AnyWorkItem>& items, bool all,
                                                 std::chrono::nanoseconds timeout, bool takes_results = false) {
    std::vector<wire::Number> jobs;
    jobs.reserve(items.size());
    for (const AnyWorkItem& item : items) jobs.push_back(item.job_.handle());
    const auto answer = detail::call_server(REEVE_WAIT, all, timeout, jobs, takes_results);
    auto outcomes = answer.first<wire::Reader>();
    std::vector<std::size_t> finished;
    for (std::size_t position = 0; position < items.size(); ++position) {
      const auto [outcome, reason] = outcomes.read<std::uint32_t, std::string>();
      if (outcome == REEVE_JOB_PENDING) continue;
      items[position].state_->on_ended(outcome, reason);
      finished.push_back(position);
    }
    return finished;
  }

 protected:
  detail::WorkState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::WorkState> state_;
  detail::Resource job_;
};

template <typename Result>
class WorkItem : public AnyWorkItem {
 public:
  using AnyWorkItem::AnyWorkItem;

  /// Waits, then returns the result, or throws what the work threw, or Rejected. The result stays in the item.
  std::add_lvalue_reference_t<Result> get() const& {
    finished_among({*this}, true, wire::no_timeout, /*takes_results=*/true);
    auto& result = static_cast<detail::WorkResult<Result>&>(state());
    if (!result.value) std::rethrow_exception(result.error);
    if constexpr (!std::is_void_v<Result>) return *result.value;
  }

  /// On a temporary, returns a value instead of a reference that would dangle.
  Result get() const&& {
    if constexpr (std::is_void_v<Result> || std::is_copy_constructible_v<Result>) {
      return get();
    } else {
      return std::move(get());
    }
  }
};

/// Waits until every item of a range has completed or been rejected. Returns false if the time passed first.
template <typename Items = std::vector<AnyWorkItem>, typename Timeout = std::chrono::nanoseconds>
bool wait_for_all(const Items& items, Timeout timeout = Timeout::max()) {
  const std::vector<AnyWorkItem> all(std::begin(items), std::end(items));
  return AnyWorkItem::finished_among(all, true, detail::to_timeout(timeout)).size() == all.size();
}

/// Waits until at least one item has finished, and returns the positions of all that have. Empty after a timeout.
template <typename Items = std::vector<AnyWorkItem>, typename Timeout = std::chrono::nanoseconds>
std::vector<std::size_t> wait_for_any(const Items& items, Timeout timeout = Timeout::max()) {
  const std::vector<AnyWorkItem> all(std::begin(items), std::end(items));
  return AnyWorkItem::finished_among(all, false, detail::to_timeout(timeout));
}

}  // namespace reeve::inline v1
