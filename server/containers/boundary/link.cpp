#include "server/containers/boundary/link.hpp"

#include <algorithm>

#include "modules/loader/library.hpp"
#include "server/threads/worker.hpp"

namespace reeve::containers {
namespace {

class LocalLink final : public Link {
 public:
  LocalLink(loader::StagedLibrary staged, const reeve_host& table)
      : library_(std::move(staged)), attachment_(library_.module().attach(&table)) {}

  std::uint32_t call(const host::Purpose& purpose, std::string& answer) override {
    return library_.module().call(attachment_, purpose.operation, wire::bytes_of(purpose.message),
                                  wire::sink_into(answer));
  }

  bool close() override { return library_.close(); }

 private:
  loader::Library library_;
  void* const attachment_;
};

/// Tells the pool, while it lives, which thread does the current task's work.
class WorkingThread {
 public:
  explicit WorkingThread(scheduler::ThreadId thread) {
    const threads::Worker* worker = threads::Worker::current();
    task = worker != nullptr ? worker->task() : nullptr;
    if (task != nullptr) before_ = task->runs_on.exchange(thread, std::memory_order_relaxed);
  }
  ~WorkingThread() {
    if (task != nullptr) task->runs_on.store(before_, std::memory_order_relaxed);
  }
  WorkingThread(const WorkingThread&) = delete;
  WorkingThread& operator=(const WorkingThread&) = delete;

  threads::Task* task;

 private:
  scheduler::ThreadId before_;
};

class RemoteLink final : public Link {
 public:
  RemoteLink(host::Process& process, loader::StagedLibrary staged, host::Process::Endpoint endpoint)
      : process_(process), staged_(std::move(staged)) {
    endpoint.serve = [serve = std::move(endpoint.serve)](std::uint32_t operation, wire::Text message,
                                                         std::string& answer) {
      const WorkingThread this_one{{}};
      return serve(operation, message, answer);
    };
    number_ = process.open(staged_.path(), staged_.display_name(), std::move(endpoint));
  }

  std::uint32_t call(const host::Purpose& purpose, std::string& answer) override try {
    host::Process::Visit visit{process_};
    const WorkingThread partner{{process_.id(), visit.thread()}};
    const bool is_measured = partner.task != nullptr && partner.task->is_measured;
    const TimePoint started = is_measured ? Clock::now() : TimePoint{};
    const scheduler::Usage before = is_measured ? partner.task->used_elsewhere : scheduler::Usage{};
    host::Frame reply =
        visit.call({is_measured ? host::FrameHead::measured_call : host::FrameHead::call, number_, purpose.operation},
                   purpose.component, purpose.message);
    if (is_measured) {
      // What it reports includes the calls that nested in this one, and is believed only as far as it is possible.
      const Duration wall = Clock::now() - started;
      const Duration cpu = std::clamp(reply.head.used.cpu, Duration::zero(), wall);
      partner.task->used_elsewhere =
          before + scheduler::Usage{cpu, std::clamp(reply.head.used.cpu_wait, Duration::zero(), wall - cpu)};
    }
    answer = std::move(reply.message);
    return reply.head.code <= REEVE_DATABASE_ERROR ? static_cast<std::uint32_t>(reply.head.code)
                                                   : std::uint32_t{REEVE_FAILED};
  } catch (const host::ProcessGone& gone) {
    throw ProcessFailure{gone};
  }

  bool close() override { return true; }

 private:
  host::Process& process_;
  const loader::StagedLibrary staged_;
  std::uint32_t number_ = 0;
};

}  // namespace

std::unique_ptr<Link> link_here(loader::StagedLibrary staged, const reeve_host& table) {
  return std::make_unique<LocalLink>(std::move(staged), table);
}

std::unique_ptr<Link> link_into(host::Process& process, loader::StagedLibrary staged,
                                host::Process::Endpoint endpoint) {
  return std::make_unique<RemoteLink>(process, std::move(staged), std::move(endpoint));
}

}  // namespace reeve::containers
