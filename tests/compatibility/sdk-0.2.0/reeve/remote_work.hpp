// Remote work: a function that takes bytes and returns bytes, so that any member of a cluster can run it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include <reeve/detail/boundary.hpp>
#include <reeve/work_item.hpp>

namespace reeve::inline v1 {

class RemoteWorkItem;

/// A work manager in one server process. Thread-safe.
class PinnedWorkManager {
 public:
  PinnedWorkManager(detail::Resource work_manager, std::string process)
      : work_manager_(std::move(work_manager)), process_(std::move(process)) {}

  /// Throws Rejected once that process is gone, even if its server has been started again.
  RemoteWorkItem schedule_remote(std::string_view kind, std::string_view argument, WorkListener listener = {}) const;

 private:
  detail::Resource work_manager_;
  std::string process_;
};

/// get() returns the work's bytes. It throws Rejected if the work never started and never will, and Error if the work
/// threw or its member was lost while it ran.
class RemoteWorkItem : public WorkItem<std::string> {
 public:
  RemoteWorkItem(std::shared_ptr<detail::WorkState> state, detail::Resource job, PinnedWorkManager pinned,
                 std::string member)
      : WorkItem{std::move(state), std::move(job)}, pinned_(std::move(pinned)), member_(std::move(member)) {}

  /// The name of the server that took the work. Empty outside a cluster.
  const std::string& member() const { return member_; }

  /// Sends further work to the process that took this.
  PinnedWorkManager pinned_work_manager() const { return pinned_; }

 private:
  PinnedWorkManager pinned_;
  std::string member_;
};

namespace detail {

using RemoteWorkFunction = std::function<std::string(std::string_view, const std::stop_token&)>;

/// One run of a kind of work, on the member that took it.
class RemoteWorkObject final : public Object {
 public:
  explicit RemoteWorkObject(std::shared_ptr<const RemoteWorkFunction> run) : run_(std::move(run)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& answer) override {
    if (operation == REEVE_RELEASE_KIND) release_.request_stop();
    if (operation != REEVE_RUN_KIND) return operation == REEVE_RELEASE_KIND;
    const auto [argument, released] = message.read<wire::Text, bool>();
    if (released) release_.request_stop();
    const std::stop_callback at_stop{attachment().release.get_token(), [this] { release_.request_stop(); }};
    wire::append(answer, (*run_)(argument, release_.get_token()));
    return true;
  }

 private:
  std::shared_ptr<const RemoteWorkFunction> run_;
  std::stop_source release_;
};

/// The server's events for an item may come twice and out of order. The listener still gets each one once, in order.
struct RemoteState final : WorkResult<std::string> {
  void on_started() {
    const std::lock_guard lock{status_mutex};
    if (status == WorkStatus::accepted) enter(WorkStatus::started);
  }

  void on_ended(std::uint32_t outcome, const std::string& text) override {
    if (outcome == REEVE_JOB_REJECTED) return reject(text);
    const std::lock_guard lock{status_mutex};
    on_started();
    if (status != WorkStatus::started) return;
    if (outcome == REEVE_JOB_DONE) {
      value = text;
    } else {
      error = std::make_exception_ptr(Error{text});
    }
    enter(WorkStatus::completed);
  }

  /// Tells the member that runs the work when release() is called or the application stops.
  void forward_release(const Resource& job) {
    const auto tell = [job] {
      try {
        job.call(REEVE_RELEASE_REMOTE);
      } catch (const Error&) {
        // The application has stopped, and so has its work.
      }
    };
    at_release.emplace(release.get_token(), tell);
    at_stop.emplace(attachment().release.get_token(), tell);
  }

  std::optional<std::stop_callback<std::function<void()>>> at_release;
  std::optional<std::stop_callback<std::function<void()>>> at_stop;
};

class RemoteItemObject final : public Object {
 public:
  explicit RemoteItemObject(std::shared_ptr<RemoteState> state) : state_(std::move(state)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& /*answer*/) override {
    if (operation == REEVE_REMOTE_STARTED) state_->on_started();
    if (operation != REEVE_REMOTE_ENDED) return operation == REEVE_REMOTE_STARTED;
    const auto [outcome, text] = message.read<std::uint32_t, std::string>();
    // A waiter may already have got the result and dropped the item. Then the failure needs no log line.
    const bool unobserved = state_.use_count() == 1 && state_->status != WorkStatus::completed;
    state_->on_ended(outcome, text);
    if (outcome == REEVE_JOB_FAILED && unobserved) {
      logger().error("remote work that nobody waits for failed: " + text);
    }
    return true;
  }

 private:
  std::shared_ptr<RemoteState> state_;
};

inline RemoteWorkItem schedule_remote(const Resource& work_manager, std::string_view process, std::string_view kind,
                                      std::string_view argument, WorkListener listener) {
  auto state = std::make_shared<RemoteState>();
  state->listener = std::move(listener);
  state->enter(WorkStatus::accepted);
  try {
    const Answer answer = work_manager.call(REEVE_SCHEDULE_REMOTE, hand_over(std::make_unique<RemoteItemObject>(state)),
                                            kind, argument, process);
    auto [handle, taker, member] = answer.reader().read<wire::Number, std::string, std::string>();
    const Resource job{handle};
    state->forward_release(job);
    return {state, job, {work_manager, std::move(taker)}, std::move(member)};
  } catch (const Error& refusal) {
    state->reject(refusal.what());
    throw;
  }
}

}  // namespace detail

inline RemoteWorkItem PinnedWorkManager::schedule_remote(std::string_view kind, std::string_view argument,
                                                         WorkListener listener) const {
  return detail::schedule_remote(work_manager_, process_, kind, argument, std::move(listener));
}

}  // namespace reeve::inline v1
