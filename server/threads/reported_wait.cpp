#include "server/threads/reported_wait.hpp"

#include "server/threads/worker.hpp"

namespace reeve::threads {

ReportedWait::ReportedWait(const Executor& executor) : ReportedWait(WaitKind::work, executor.name(), &executor) {}

ReportedWait::ReportedWait(WaitKind kind, std::string_view name, const Executor* executor)
    : kind_(kind), name_(name), executor_(executor) {
  if (Worker* worker = Worker::current()) worker->report_wait(this);
}

ReportedWait::~ReportedWait() {
  if (Worker* worker = Worker::current()) worker->report_wait(nullptr);
}

}  // namespace reeve::threads
