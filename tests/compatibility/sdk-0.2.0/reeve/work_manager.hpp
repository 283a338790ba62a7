// Running work in the background, under the server's scheduler.
#pragma once

#include <exception>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <reeve/detail/boundary.hpp>
#include <reeve/remote_work.hpp>
#include <reeve/work_item.hpp>

namespace reeve::inline v1 {

namespace detail {

template <typename Work>
auto call_with_token(Work& work, const std::stop_token& token) {
  if constexpr (std::is_invocable_v<Work&, std::stop_token>) {
    return work(token);
  } else {
    return work();
  }
}

template <typename Work>
using ResultOf = decltype(call_with_token(std::declval<Work&>(), {}));

template <typename Work>
class WorkObject final : public Object {
 public:
  using State = WorkResult<ResultOf<Work>>;

  WorkObject(Work work, std::shared_ptr<State> state) : work_(std::move(work)), state_(std::move(state)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation == REEVE_RUN_WORK) {
      run();
      if (!state_->error) return true;
      // The server logs the exception: at once if the item has been dropped, and otherwise unless get() is called soon.
      const std::string thrown = describe(state_->error);
      const bool is_dropped = state_.use_count() == 1;
      wire::append(answer, is_dropped ? thrown : std::string{}, is_dropped ? std::string{} : thrown);
    } else if (operation == REEVE_REJECT_WORK) {
      state_->reject(message.next<std::string>());
    } else {
      return false;
    }
    return true;
  }

 private:
  void run() {
    const std::stop_callback at_stop{attachment().release.get_token(), [this] { state_->release.request_stop(); }};
    state_->enter(WorkStatus::started);
    try {
      if constexpr (std::is_void_v<ResultOf<Work>>) {
        call_with_token(work_, state_->release.get_token());
        state_->value.emplace();
      } else {
        state_->value.emplace(call_with_token(work_, state_->release.get_token()));
      }
    } catch (...) {
      state_->error = std::current_exception();
    }
    state_->enter(WorkStatus::completed);
  }

  Work work_;
  std::shared_ptr<State> state_;
};

}  // namespace detail

/// A work manager or a named thread pool, from lookup<WorkManager>(). Thread-safe.
///
/// Work is a function that takes nothing or a std::stop_token, which is set by release() and when the application
/// stops. It runs at most once, on behalf of the caller who scheduled it, and does not survive a restart.
class WorkManager {
 public:
  static constexpr reeve_resource_kind resource_kind = REEVE_WORK_MANAGER;

  explicit WorkManager(detail::Resource resource) : resource_(std::move(resource)) {}

  /// Throws Rejected if a limit refuses it. Blocks while a blocking thread pool is full.
  template <typename Work>
  WorkItem<detail::ResultOf<Work>> schedule(Work work, WorkListener listener = {}) const {
    return submit(std::move(work), std::move(listener), false);
  }

  /// For long-running work. It gets a thread outside the pool and its constraints, and is never reported as stuck.
  template <typename Work>
  WorkItem<detail::ResultOf<Work>> schedule_daemon(Work work, WorkListener listener = {}) const {
    return submit(std::move(work), std::move(listener), true);
  }

  /// Runs a kind of work that Registry::remote_work() named, on any member of the cluster that has this application
  /// and room, under the work manager of this name there. Without a cluster it runs here. Throws NotFound if no member
  /// has the kind, and Rejected if none takes the work.
  RemoteWorkItem schedule_remote(std::string_view kind, std::string_view argument, WorkListener listener = {}) const {
    return detail::schedule_remote(resource_, "", kind, argument, std::move(listener));
  }

  /// For the SDK.
  const detail::Resource& resource() const { return resource_; }

 private:
  template <typename Work>
  WorkItem<detail::ResultOf<Work>> submit(Work work, WorkListener listener, bool daemon) const {
    auto state = std::make_shared<typename detail::WorkObject<Work>::State>();
    state->listener = std::move(listener);
    auto object = std::make_unique<detail::WorkObject<Work>>(std::move(work), state);
    state->enter(WorkStatus::accepted);
    try {
      const detail::Answer answer = resource_.call(REEVE_SCHEDULE, detail::hand_over(std::move(object)), daemon);
      return {state, detail::Resource{answer.first<wire::Number>()}};
    } catch (const Error& refusal) {
      state->reject(refusal.what());
      throw;
    }
  }

  detail::Resource resource_;
};

}  // namespace reeve::inline v1
