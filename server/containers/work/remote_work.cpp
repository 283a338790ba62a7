#include "server/containers/work/remote_work.hpp"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "descriptors/text.hpp"
#include "server/containers/work/remote_jobs.hpp"
#include "server/resources/cluster/work_exchange.hpp"
#include "server/tracing/tracer.hpp"

namespace reeve::containers {

using resources::Member;
using resources::WorkAdmission;
using resources::WorkOrder;
using resources::WorkOutcome;

/// Chooses the member for one item. It asks the members in turn and takes the first that can start the work at once. If
/// all are busy, it takes the one with the shortest queue.
class RemoteWork::MemberSearch {
 public:
  MemberSearch(RemoteWork& owner, WorkOrder order, RemoteItemRef item)
      : owner_(owner),
        exchange_(owner.context_.services.work_exchange),
        self_(exchange_ != nullptr ? exchange_->cluster().process() : "this"),
        order_(std::move(order)),
        item_(std::move(item)) {}

  /// Replies to the call, or throws Failure.
  void run(const Call& call, const std::string& pinned) {
    Quota::Permit handle = call.library.handles().reserve();
    const std::vector<Member> members = candidates(pinned);
    std::multimap<std::uint64_t, const Member*> busy;
    std::vector<std::string> refusals;
    const auto is_taken_by = [&](const Member& member, bool only_if_idle) {
      std::shared_ptr<RemoteJob> job;
      const WorkAdmission answer =
          member.process == self_ ? ask_self(only_if_idle, job) : ask(member, only_if_idle, job);
      if (answer.result == WorkAdmission::Result::accepted) {
        call.reply(call.library.handles().add(job, std::move(handle)), member.process, member.server);
      } else if (answer.result == WorkAdmission::Result::busy && only_if_idle) {
        busy.emplace(answer.backlog, &member);
      } else {
        refusals.push_back(exchange_ != nullptr ? member.server + ": " + answer.reason : answer.reason);
      }
      return answer.result == WorkAdmission::Result::accepted;
    };
    for (const Member& member : members) {
      if (is_taken_by(member, members.size() > 1)) return;
    }
    for (const auto& [backlog, member] : busy) {
      if (is_taken_by(*member, false)) return;
    }
    throw Failure{REEVE_REJECTED,
                  (exchange_ != nullptr ? "no member took the work: " : "") + descriptors::join(refusals, "; ")};
  }

 private:
  std::vector<Member> candidates(const std::string& pinned) const {
    std::vector<Member> members{{.process = self_}};
    if (exchange_ != nullptr) {
      exchange_->check_size(order_);
      members = exchange_->cluster().members();
    }
    std::erase_if(members, [&](const Member& member) {
      if (!pinned.empty()) return member.process != pinned;
      return member.process == self_ ? owner_.module_with(order_.kind) == nullptr
                                     : !resources::WorkExchange::runs(member, order_);
    });
    if (!members.empty()) {
      const auto first = static_cast<std::ptrdiff_t>(pinned.empty() ? owner_.searches_++ % members.size() : 0);
      std::rotate(members.begin(), members.begin() + first, members.end());
      return members;
    }
    if (!pinned.empty()) throw Failure{REEVE_REJECTED, "the process that this work manager is pinned to is gone"};
    throw Failure{REEVE_NOT_FOUND,
                  fmt::format("{} has no kind of remote work {}{}", order_.application, descriptors::quote(order_.kind),
                              exchange_ != nullptr ? " on any member that answers" : "")};
  }

  WorkAdmission ask_self(bool only_if_idle, std::shared_ptr<RemoteJob>& job) const {
    resources::WorkProgress progress;
    progress.may_start = [item = item_] {
      item->call_started_listener();
      return true;
    };
    progress.ran = [item = item_](const WorkOutcome& outcome) { item->call_ended_listener(outcome); };
    progress.left = [item = item_](const WorkOutcome& outcome) {
      if (outcome.end == WorkOutcome::End::rejected) notify_ended(item, outcome);
    };
    std::shared_ptr<LocalJob> here;
    WorkAdmission answer = owner_.run_here(order_, only_if_idle, std::move(progress), here);
    job = here;
    return answer;
  }

  WorkAdmission ask(const Member& member, bool only_if_idle, std::shared_ptr<RemoteJob>& job) const {
    const auto forwarded = std::make_shared<ForwardedJob>(order_.kind);
    // The job is ended first. A thread that waits for it then calls the listener itself, and so needs no free worker.
    const auto ended = [item = item_, forwarded](const WorkOutcome& outcome) {
      forwarded->finish(outcome);
      notify_ended(item, outcome);
    };
    auto placement = exchange_->place(member, order_, only_if_idle, {[item = item_] { notify_started(item); }, ended});
    if (placement.result == WorkAdmission::Result::accepted) {
      forwarded->set_controls(placement.release, placement.abandon);
      {
        const Lock lock{owner_.mutex_};
        owner_.forwarded_.add(forwarded);
      }
      if (owner_.context_.state.is_forced()) forwarded->abandon();
      job = forwarded;
    }
    return {placement.result, placement.backlog, std::move(placement.reason)};
  }

  RemoteWork& owner_;
  resources::WorkExchange* const exchange_;
  const std::string self_;
  const WorkOrder order_;
  const RemoteItemRef item_;
};

void RemoteWork::open() {
  resources::WorkExchange* exchange = context_.services.work_exchange;
  if (exchange == nullptr) return;
  const Gate::Pass pass = context_.calls.try_enter();
  if (!pass) return;
  std::vector<std::string> kinds;
  for (const Module& module : modules_) {
    for (const Registration& each : module.registrations()) {
      if (each.kind == REEVE_REMOTE_WORK) kinds.push_back(each.class_name);
    }
  }
  exchange->open(*this, context_.application, kinds);
  if (context_.calls.is_closed()) close();
}

void RemoteWork::close() {
  if (resources::WorkExchange* exchange = context_.services.work_exchange) exchange->close(*this);
}

void RemoteWork::abandon() {
  std::vector<std::shared_ptr<ForwardedJob>> jobs;
  {
    const Lock lock{mutex_};
    jobs = forwarded_.living();
  }
  for (const auto& job : jobs) {
    if (!job->ended()) job->abandon();
  }
}

void RemoteWork::schedule(Call& call, const std::string& module, const std::string& work_manager) {
  ObjectRef object = ModuleObject::adopt(call);
  auto [kind, argument, pinned] = call.message.read<std::string, std::string, std::string>();
  Gate::Pass pass = context_.work.try_enter();
  if (!pass) throw Failure{REEVE_REJECTED, refusal_text(work_manager, threads::Refusal::stopped)};
  MemberSearch{*this,
               {context_.application, module, work_manager, std::move(kind), std::move(argument),
                CallContext::current().with_naming(nullptr)},
               std::make_shared<const RemoteItem>(std::move(object), std::move(pass))}
      .run(call, pinned);
}

WorkAdmission RemoteWork::admit(const WorkOrder& order, bool only_if_idle, resources::WorkProgress progress) {
  const Gate::Pass pass = context_.calls.try_enter();
  if (!pass) return {.reason = "the application is stopping"};
  if (context_.state.in_admin_mode()) return {.reason = "the application is in admin mode"};
  std::shared_ptr<LocalJob> job;
  return run_here(order, only_if_idle, std::move(progress), job);
}

WorkAdmission RemoteWork::run_here(const WorkOrder& order, bool only_if_idle, resources::WorkProgress progress,
                                   std::shared_ptr<LocalJob>& job) {
  Gate::Pass pass = context_.work.try_enter();
  if (!pass) return {.reason = "the application is stopping"};
  const Module* home = module_with(order.kind);
  if (home == nullptr) return {.reason = "it has no kind of remote work " + descriptors::quote(order.kind)};
  // This member may run another version, without the module that scheduled the work.
  const bool has_module = std::ranges::find(modules_, order.module, &Module::name) != modules_.end();
  const Binding::Target target =
      context_.dispatcher.bind(has_module ? order.module : home->name(), order.work_manager).target();
  threads::Executor& executor = *target.executor;

  if (only_if_idle) {
    const threads::ExecutorCounters load = executor.counters();
    const auto most = target.thread_counts().max;
    if (most ? load.pending + load.executing >= *most : load.pending != 0) {
      return {WorkAdmission::Result::busy, load.pending};
    }
  }
  const auto made = std::make_shared<LocalJob>(executor, *home->find(order.kind, {REEVE_REMOTE_WORK}), order,
                                               std::move(progress), std::move(pass));
  if (order.context.trace.id && order.context.trace.tracer == nullptr) {
    // The order may have come from another member, and each server decides for itself what it records.
    CallContext joined = order.context;
    joined.trace = context_.services.tracer.join(joined.trace);
    made->set_context(std::move(joined));
  }
  if (const auto refusal = made->submit_to(executor, made)) return {.reason = refusal_text(executor.name(), *refusal)};
  job = made;
  return {.result = WorkAdmission::Result::accepted, .release = [weak = std::weak_ptr{made}] {
            if (const auto alive = weak.lock()) alive->release();
          }};
}

const Module* RemoteWork::module_with(const std::string& kind) const {
  const auto has_kind = [&kind](const Module& module) { return module.find(kind, {REEVE_REMOTE_WORK}) != nullptr; };
  const auto found = std::ranges::find_if(modules_, has_kind);
  return found != modules_.end() ? &*found : nullptr;
}

}  // namespace reeve::containers
