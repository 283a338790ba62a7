// The two jobs of remote work. A LocalJob runs the work on this member of the cluster. A ForwardedJob stands for work
// that another member runs, so that it can be waited for here. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/containers/module.hpp"
#include "server/containers/work/work.hpp"
#include "server/resources/cluster/work_order.hpp"

namespace reeve::containers {

/// The module's object for an item that it has scheduled. It keeps the application from finishing its stop.
class RemoteItem {
 public:
  RemoteItem(ObjectRef object, Gate::Pass pass)
      : pass_(std::move(pass)), call_context_(CallContext::current()), object_(std::move(object)) {}

  /// These two run the item's listener, so they are for workers.
  void call_started_listener() const;
  void call_ended_listener(const resources::WorkOutcome& outcome) const;

  ApplicationContext& context() const { return object_->library().context(); }

 private:
  Gate::Pass pass_;
  const CallContext call_context_;
  const ObjectRef object_;
};

using RemoteItemRef = std::shared_ptr<const RemoteItem>;

/// These submit a task that calls the item's listener, and do not block.
void notify_started(const RemoteItemRef& item);
void notify_ended(const RemoteItemRef& item, resources::WorkOutcome outcome);

class RemoteJob : public ModuleJob {
 public:
  bool receive(Call& call) final;
  void pack_outcome(std::string& outcomes) const final;

  /// Asks the work to end. Does not block.
  virtual void release() = 0;

 protected:
  using ModuleJob::ModuleJob;

  resources::WorkOutcome outcome_;  ///< set before the job ends
};

class LocalJob final : public RemoteJob {
 public:
  LocalJob(const threads::Executor& executor, const Registration& kind, const resources::WorkOrder& order,
           resources::WorkProgress progress, Gate::Pass pass);

  std::string describe() const override { return description_; }
  void release() override EXCLUDES(mutex_);

 private:
  void execute() noexcept override EXCLUDES(mutex_);
  void on_end(std::optional<threads::Refusal> refusal) noexcept override;
  std::string run_kind() EXCLUDES(mutex_);

  // These four are valid only until the job ends.
  const Registration& kind_;
  std::string argument_;
  resources::WorkProgress progress_;
  Gate::Pass pass_;

  const std::string description_;
  Mutex mutex_;
  ObjectRef running_ GUARDED_BY(mutex_);
  bool released_ GUARDED_BY(mutex_) = false;
};

class ForwardedJob final : public RemoteJob {
 public:
  explicit ForwardedJob(const std::string& kind);

  std::string describe() const override { return description_; }

  /// Ends the job. Call it once, from any thread. Does not block.
  void finish(const resources::WorkOutcome& outcome);

  /// Must be called before another thread can call release() or abandon().
  void set_controls(std::function<void()> release, std::function<void()> abandon);
  void release() override { release_(); }
  void abandon() const { abandon_(); }

 private:
  void execute() noexcept override {}

  const std::string description_;
  std::function<void()> release_;
  std::function<void()> abandon_;
};

}  // namespace reeve::containers
