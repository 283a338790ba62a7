// One application's remote work: choosing a member for what it schedules, and running what comes to it. Thread-safe.
//
// An item holds a pass of ApplicationContext::work on the member that scheduled it, and another on the member that runs
// it. An order from another member is accepted only while ApplicationContext::calls is open.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <string>

#include "server/containers/module.hpp"
#include "server/resources/cluster/work_order.hpp"
#include "server/support/weak_list.hpp"

namespace reeve::containers {

class ForwardedJob;
class LocalJob;

class RemoteWork final : private resources::WorkReceiver {
 public:
  RemoteWork(ApplicationContext& context, const std::deque<Module>& modules) : context_(context), modules_(modules) {}
  virtual ~RemoteWork() { close(); }
  RemoteWork(const RemoteWork&) = delete;
  RemoteWork& operator=(const RemoteWork&) = delete;

  /// Other members can send work from open() until close(). Neither blocks.
  void open();
  void close();

  /// Gives up the items that are on other members. Does not block.
  void abandon() EXCLUDES(mutex_);

  /// Serves REEVE_SCHEDULE_REMOTE for the work manager that `module` knows by this name.
  void schedule(Call& call, const std::string& module, const std::string& work_manager) EXCLUDES(mutex_);

 private:
  class MemberSearch;

  resources::WorkAdmission admit(const resources::WorkOrder& order, bool only_if_idle,
                                 resources::WorkProgress progress) override;
  /// Sets `job` if it takes the work.
  resources::WorkAdmission run_here(const resources::WorkOrder& order, bool only_if_idle,
                                    resources::WorkProgress progress, std::shared_ptr<LocalJob>& job);
  const Module* module_with(const std::string& kind) const;

  ApplicationContext& context_;
  const std::deque<Module>& modules_;
  std::atomic<std::size_t> searches_{0};  ///< so that each search starts with another member

  Mutex mutex_;
  WeakList<ForwardedJob> forwarded_ GUARDED_BY(mutex_);
};

}  // namespace reeve::containers
