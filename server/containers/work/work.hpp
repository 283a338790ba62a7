// Work that an application schedules, and waiting for it.
#pragma once

#include <string>
#include <utility>

#include "server/containers/binding.hpp"
#include "server/containers/boundary/call.hpp"
#include "server/threads/self_tuning/job.hpp"

namespace reeve::containers {

class RemoteWork;

/// A job that a module can wait for.
class ModuleJob : public threads::Job, public HandleTarget {
 public:
  bool receive(Call& /*call*/) override { return false; }

  /// Appends a reeve_job_state and a reason.
  virtual void pack_outcome(std::string& outcomes) const;

  /// The job has ended, and the module has asked for its result with get().
  virtual void note_result_taken() {}

  /// It belongs to the job's application, and lives as long as that can wait for the job.
  const threads::Executor& executor() const { return submitted_to_; }

 protected:
  explicit ModuleJob(const threads::Executor& executor) : submitted_to_(executor), executor_name_(executor.name()) {}

  const threads::Executor& submitted_to_;
  const std::string executor_name_;
  std::string failure_;  ///< set, if at all, before the job ends
};

/// Such as "'reports' refused the work: the work manager's capacity is in use".
std::string refusal_text(const std::string& executor, threads::Refusal refusal);

/// What lookup<WorkManager>() gives.
class WorkManagerHandle final : public HandleTarget {
 public:
  WorkManagerHandle(Dispatcher& dispatcher, RemoteWork& remote_work, std::string module, std::string name)
      : binding_(dispatcher.bind(module, name)),
        remote_work_(remote_work),
        module_(std::move(module)),
        name_(std::move(name)) {}

  const Binding& binding() const { return binding_; }
  bool receive(Call& call) override;

 private:
  const Binding& binding_;
  RemoteWork& remote_work_;
  const std::string module_;
  const std::string name_;
};

/// Serves REEVE_WAIT.
void wait_for_jobs(Call& call);

}  // namespace reeve::containers
