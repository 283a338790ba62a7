#include "server/containers/boundary/module_transport.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

#include "modules/loader/dynamic_library.hpp"
#include "server/threads/self_tuning/sensor.hpp"
#include "server/threads/worker.hpp"

namespace reeve::containers {
namespace {

class InProcessTransport final : public ModuleTransport {
 public:
  InProcessTransport(loader::StagedLibrary staged, const reeve_host& table)
      : library_(std::move(staged)), attachment_(library_.module().attach(&table)) {}

  std::uint32_t call(const host::CallInfo& info, std::string& answer) override {
    return library_.module().call(attachment_, info.operation, wire::bytes_of(info.message), wire::sink_into(answer));
  }

  bool close() override { return library_.close(); }

 private:
  loader::DynamicLibrary library_;
  void* const attachment_;
};

/// While it exists, tells the pool which thread is doing the current task's work.
class RunsOnScope {
 public:
  explicit RunsOnScope(scheduler::ThreadId thread) {
    const threads::Worker* worker = threads::Worker::current();
    task = worker != nullptr ? worker->task() : nullptr;
    if (task != nullptr) before_ = task->runs_on.exchange(thread, std::memory_order_relaxed);
  }
  ~RunsOnScope() {
    if (task != nullptr) task->runs_on.store(before_, std::memory_order_relaxed);
  }
  RunsOnScope(const RunsOnScope&) = delete;
  RunsOnScope& operator=(const RunsOnScope&) = delete;

  threads::Task* task;

 private:
  scheduler::ThreadId before_;
};

/// Measures the CPU time that a peer thread uses for one call. It is made before the peer is woken, so that the peer's
/// wait for a CPU counts too.
class PeerUsage {
 public:
  PeerUsage(threads::Task& task, scheduler::ThreadId thread)
      : task_(task), of_earlier_calls_(task.used_elsewhere), before_(threads::Sensor::usage_of(thread)) {}

  /// `totals` includes nested calls. It comes from the application's process, so it is clamped to the time that passed.
  void end(const host::ThreadTimes& totals) const {
    const Duration wall = Clock::now() - started_;
    const auto growth = [](Duration from, Duration to, Duration most) {
      return std::clamp(to, from, from + most) - from;
    };
    const Duration cpu = growth(before_.cpu, totals.cpu, wall);
    task_.used_elsewhere =
        of_earlier_calls_ + scheduler::Usage{cpu, growth(before_.cpu_wait, totals.cpu_wait, wall - cpu)};
  }

 private:
  threads::Task& task_;
  const scheduler::Usage of_earlier_calls_;
  const scheduler::Usage before_;
  const TimePoint started_ = Clock::now();
};

/// The questions about a request whose answers cannot change while its handler runs. Once a library has asked one, the
/// answer goes along with each later request, which saves a crossing.
class KnownAnswers {
 public:
  using Serve = decltype(host::Process::Endpoint::serve);

  explicit KnownAnswers(Serve serve) : serve_(std::move(serve)) {}

  std::uint32_t serve(std::uint32_t operation, wire::Text message, std::string& answer) {
    for (Question& question : questions_) {
      if (question.operation == operation) question.was_asked = true;
    }
    const RunsOnScope this_one{{}};
    return serve_(operation, message, answer);
  }

  std::string answers() const {
    std::string all;
    for (const Question& question : questions_) {
      std::string answer;
      if (question.was_asked && serve_(question.operation, {}, answer) == REEVE_OK) {
        wire::append(all, question.operation, answer);
      }
    }
    return all;
  }

 private:
  struct Question {
    std::uint32_t operation;
    std::atomic<bool> was_asked{false};
  };

  const Serve serve_;
  std::array<Question, 2> questions_{{{REEVE_DESCRIBE_CALL}, {REEVE_DESCRIBE_TRACE}}};
};

class IpcTransport final : public ModuleTransport {
 public:
  IpcTransport(host::Process& process, loader::StagedLibrary staged, host::Process::Endpoint endpoint)
      : process_(process), staged_(std::move(staged)), known_answers_(std::make_shared<KnownAnswers>(endpoint.serve)) {
    endpoint.serve = std::bind_front(&KnownAnswers::serve, known_answers_);
    number_ = process.open(staged_.path(), staged_.display_name(), std::move(endpoint));
  }

  std::uint32_t call(const host::CallInfo& info, std::string& answer) override try {
    host::Process::RemoteCall remote_call{process_};
    const scheduler::ThreadId thread{process_.id(), remote_call.thread()};
    const RunsOnScope peer{thread};
    std::optional<PeerUsage> measurement;
    if (peer.task != nullptr && peer.task->is_measured) measurement.emplace(*peer.task, thread);
    host::Frame reply = remote_call.call(
        {measurement ? host::FrameHead::measured_call : host::FrameHead::call, number_, info.operation}, info.component,
        info.message, info.operation == REEVE_SERVE ? known_answers_->answers() : "");
    if (measurement) measurement->end(reply.head.used);
    answer = std::move(reply.message);
    return reply.head.code <= REEVE_DATABASE_ERROR ? static_cast<std::uint32_t>(reply.head.code)
                                                   : std::uint32_t{REEVE_FAILED};
  } catch (const host::ProcessGone& gone) {
    throw ProcessFailure{gone};
  } catch (const host::NoPeerThread& shortage) {
    throw Failure{REEVE_REJECTED, shortage.what()};
  }

  bool close() override { return true; }

 private:
  host::Process& process_;
  const loader::StagedLibrary staged_;
  const std::shared_ptr<KnownAnswers> known_answers_;
  std::uint32_t number_ = 0;
};

}  // namespace

std::unique_ptr<ModuleTransport> load_in_this_process(loader::StagedLibrary staged, const reeve_host& table) {
  return std::make_unique<InProcessTransport>(std::move(staged), table);
}

std::unique_ptr<ModuleTransport> load_in_process(host::Process& process, loader::StagedLibrary staged,
                                                 host::Process::Endpoint endpoint) {
  return std::make_unique<IpcTransport>(process, std::move(staged), std::move(endpoint));
}

}  // namespace reeve::containers
