#include "server/threads/self_tuning/crew.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "server/io/event_pool.hpp"
#include "server/threads/self_tuning/sensor.hpp"

namespace reeve::threads {
namespace {

/// Threads above the ceiling, made for a minimum or left by a lowered ceiling, go sooner than others.
constexpr Duration surplus_idle_timeout = std::chrono::seconds(1);

/// A borrower keeps the requests of a pass to itself for so long. After that, help is worth its wake-up.
constexpr Duration borrower_works_alone = std::chrono::microseconds(200);

thread_local scheduler::Run* innermost_run = nullptr;
thread_local const Crew* in_pass_for = nullptr;

/// An event thread first reads the other requests of its pass, and one wake-up then serves them all. That keeps it
/// ahead of the workers, so a flood waits in the scheduler, which is fair, and not in the kernel, which is first come,
/// first served.
void wake_soon(const std::shared_ptr<Worker>& worker) {
  if (io::EventLoop* loop = io::EventLoop::current()) {
    loop->post([worker] { worker->unpark(); });
  } else {
    worker->unpark();
  }
}

}  // namespace

Crew::Turn::Turn(Crew& crew, TimePoint now) : crew_(crew) {
  crew.mutex.lock();
  crew.scheduler.advance(now);
}

Crew::Turn::~Turn() {
  crew_.mutex.assume_held();
  const bool is_quiet = wakes_nobody || in_pass_for == &crew_;  // a borrower looks for work after its pass
  const std::shared_ptr<Worker> worker = is_quiet ? nullptr : crew_.choose_worker_to_wake();
  if (crew_.monitor_due() < crew_.monitor_sleeps_until) {
    crew_.monitor_sleeps_until = TimePoint::min();
    crew_.monitor_needed.notify_one();  // under the mutex, because the crew may be gone once that is released
  }
  crew_.mutex.unlock();

  if (worker) wake_soon(worker);
  for (const auto& [request, refusal] : refused) static_cast<Task*>(request)->refuse(refusal);
}

Crew::Assignment::Assignment(scheduler::Run* started) : run(started) {
  if (run == nullptr) return;
  executor = static_cast<Executor*>(run->lane->queue->owner);
  task = static_cast<Task*>(run->request);
}

std::shared_ptr<Worker> Crew::choose_worker_to_wake() {
  const std::optional<scheduler::Temper> temper = wake_up_in_flight ? std::nullopt : scheduler.next_temper();
  if (!temper) return nullptr;
  if (idle_.empty()) {
    const bool one_will_come = newcomers > 0 || (borrowers_in_pass_ > 0 && !can_spare_a_borrower());
    wake_up_in_flight = thread_wanted = !scheduler.has_shortage() && !one_will_come;
    return nullptr;
  }
  Seat& seat = idle_.back();
  idle_.erase(seat);
  wake_up_in_flight = seat.is_wake_up = true;
  return temper == scheduler::Temper::brief && lend_loop_to(seat) ? nullptr : seat.worker;
}

bool Crew::lend_loop_to(Seat& seat) {
  io::EventLoop* loop = io::EventLoop::current();
  if (loop == nullptr || !can_spare_a_borrower()) return false;
  // A borrower that is held up may have left work behind, for which it woke nobody.
  const auto look_for_work = [weak = weak_from_this()] {
    if (const auto crew = weak.lock()) const Turn turn{*crew};
  };
  seat.loan = loop->lend(scheduler.now(), [worker = seat.worker] { worker->unpark(); }, look_for_work);
  seat.alone_since = never;
  return seat.loan != nullptr;
}

bool Crew::can_spare_a_borrower() const {
  return !stopping && !scheduler.has_shortage() && threads < scheduler.settings().max_threads;
}

TimePoint Crew::monitor_due() const {
  const bool below_minimum = threads < scheduler.settings().min_threads;
  if (stopping || thread_wanted || (below_minimum && !scheduler.has_shortage())) return scheduler.now();
  const auto interval = scheduler.tick_interval();
  return interval ? last_tick + *interval : never;
}

void Crew::work(Worker& worker, bool is_wake_up) {
  Seat seat{.worker = worker.shared_from_this(), .is_wake_up = is_wake_up};
  const scheduler::ThreadId id = id_of(worker);
  Assignment last;
  std::optional<scheduler::Usage> usage;
  for (bool is_new = true;; is_new = false) {
    Assignment next;
    std::optional<TimePoint> sleep_until;
    {
      Turn turn{*this};
      if (is_new) --newcomers;
      if (last.run != nullptr) scheduler.finish(*last.run, usage);
      if (std::exchange(seat.is_wake_up, false)) wake_up_in_flight = false;
      next = take_next(seat, id, turn);
      if (next.run == nullptr && !seat.is_in_pass) {
        sleep_until = rest(seat);
      } else {
        idle_.include(seat, false);
        seat.idle_since = never;
      }
    }
    if (last.task != nullptr) last.task->complete();
    last = next;

    if (next.run != nullptr) {
      usage = perform(worker, next);
    } else if (seat.is_in_pass) {
      run_pass(seat);
    } else if (sleep_until) {
      worker.park(*sleep_until);
    } else {
      return;
    }
  }
}

/// A borrower that gets nothing is due for another pass.
Crew::Assignment Crew::take_next(Seat& seat, scheduler::ThreadId id, Turn& turn) {
  if (std::exchange(seat.is_in_pass, false)) --borrowers_in_pass_;
  const bool retires = seat.worker->must_retire();
  if (seat.loan && (seat.loan->is_over() || retires || !can_spare_a_borrower())) {
    std::exchange(seat.loan, nullptr)->give_back();
  }
  if (retires) return {};
  if (!seat.loan) return Assignment{scheduler.start(id, turn.refused)};

  const Assignment next{scheduler.start(id, turn.refused, scheduler::Temper::brief)};
  if (next.run == nullptr) {
    seat.is_in_pass = true;
    ++borrowers_in_pass_;
  } else {
    seat.alone_since = std::min(seat.alone_since, scheduler.now());
    turn.wakes_nobody = scheduler.now() - seat.alone_since < borrower_works_alone;
  }
  return next;
}

void Crew::run_pass(Seat& seat) {
  in_pass_for = this;
  seat.loan->run_pass();
  in_pass_for = nullptr;
  seat.alone_since = never;
}

/// Makes the worker idle and says until when, or takes it out of the pool.
std::optional<TimePoint> Crew::rest(Seat& seat) {
  const scheduler::PoolSettings& settings = scheduler.settings();
  const Duration timeout =
      threads > settings.max_threads ? std::min(settings.idle_timeout, surplus_idle_timeout) : settings.idle_timeout;
  seat.idle_since = std::min(seat.idle_since, scheduler.now());
  const TimePoint deadline = threads > settings.min_threads ? after(seat.idle_since, timeout) : never;

  const bool retires = seat.worker->must_retire();
  const bool stays = !stopping && !retires && scheduler.now() < deadline;
  idle_.include(seat, stays);
  if (stays) return deadline;

  --threads;
  note(retires ? scheduler::SizingDecision::Reason::retired : scheduler::SizingDecision::Reason::shrank_idle);
  thread_left.notify_all();
  return std::nullopt;
}

std::optional<scheduler::Usage> Crew::perform(Worker& worker, const Assignment& assignment) {
  const scheduler::Run& run = *assignment.run;  // what is read of it here is fixed at its start
  Task& task = *assignment.task;
  task.used_elsewhere = {};
  task.is_measured = run.measure;
  const scheduler::Usage before = run.measure ? Sensor::own_usage(run.thread) : scheduler::Usage{};

  scheduler::Run* outer = std::exchange(innermost_run, assignment.run);
  worker.run(*assignment.executor, task, run.started);
  innermost_run = outer;

  if (!run.measure) return std::nullopt;
  const Duration cpu = Sensor::own_cpu();  // first, since reading /proc can cost more than the task did
  return scheduler::Usage{cpu, Sensor::usage_of(run.thread).cpu_wait} - before + task.used_elsewhere;
}

scheduler::Run* Crew::current_run() { return innermost_run; }

scheduler::ThreadId Crew::id_of(const Worker& worker) { return {::getpid(), worker.thread_id()}; }

void Crew::note(scheduler::SizingDecision::Reason reason) {
  decisions.note(reason, scheduler.now(), threads, scheduler.load());
}

void Crew::rouse_idle() {
  for (const Seat& seat : idle_) seat.worker->unpark();
}

}  // namespace reeve::threads
