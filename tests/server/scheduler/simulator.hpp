// A machine on a virtual clock. Its simulated workers and monitor follow the same Scheduler and WakePolicy as the real
// pool's. Runnable tasks share the CPUs equally. The simulator measures all figures itself, and takes none from the
// scheduler.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "server/scheduler/scheduler.hpp"
#include "server/scheduler/wake_policy.hpp"

namespace reeve::scheduler {

/// A request sleeps and then computes.
struct Handler {
  Duration sleep{};
  Duration burn{};
};

/// Clients that each send a request, wait for the reply, pause, and send the next.
struct Traffic {
  WorkManagerState* manager = nullptr;
  int connections = 1;
  Handler handler;
  Duration pause = std::chrono::microseconds(50);
  const void* component = nullptr;
  std::string key;
  bool changes_key = false;  ///< each request has a key that no other has had
  CallerRef caller;

  int refused = 0;
  int running = 0;
  double cpu_seconds = 0;
  double thread_seconds = 0;
  std::vector<double> response_ms;

  double p99_ms() const;
  double mean_ms() const;
};

class Simulator {
 public:
  explicit Simulator(double cpus = 2, const PoolSettings& settings = {}) : scheduler(settings, cpus), cpus_(cpus) {}

  RequestClassRef share(int share) { return scheduler.make_class("share", "", FairShare{share}); }
  RequestClassRef goal(Duration goal) { return scheduler.make_class("goal", "", ResponseTime{goal}); }
  ConstraintRef constraint(ConstraintKind kind, std::size_t count) {
    return scheduler.make_constraint(kind, "constraint", "", {count});
  }

  /// A work manager in an application of its own.
  WorkManagerState* application(WorkManagerSettings settings = {});

  Traffic& add(const Traffic& traffic);
  void run_for(Duration span);

  /// Runs, forgets what has been counted, and runs again.
  void measure(Duration warm_up, Duration span);

  Scheduler scheduler;
  int most_busy = 0;

 private:
  struct SimulatedWorker : WorkerState {
    TimePoint sleeps_until = never;  ///< `never` also while it is awake
  };

  struct Client final : Schedulable {
    SimulatedWorker* worker = nullptr;
    Traffic* traffic = nullptr;
    Run* run = nullptr;
    TimePoint sent;
    TimePoint runnable_since = never;
    Duration burn{};
  };

  void at(TimePoint time, std::function<void()> event) { events_.emplace(time, std::move(event)); }
  double speed() const;
  void move_to(TimePoint time);
  void send(Client& client);
  void send_again(Client& client);
  void send_again(const Refusals& refused);
  void step(SimulatedWorker& worker);
  void begin(SimulatedWorker& worker, Run& run);
  void finish(Client& client);
  void tick();
  void run_monitor();
  void grow();
  void wake();
  Duration vary(Duration span);

  const double cpus_;
  TimePoint now_{std::chrono::hours(1)};
  std::multimap<TimePoint, std::function<void()>> events_;
  double cpu_given_ = 0;                    ///< to a request that had always been runnable, in seconds
  std::multimap<double, Client*> burning_;  ///< by the cpu_given_ at which each is done
  std::deque<Traffic> traffic_;
  std::deque<Client> clients_;
  int applications_ = 0;
  int keys_made_ = 0;
  int busy_ = 0;
  WakePolicy policy_{scheduler};
  std::deque<SimulatedWorker> workers_;
  TimePoint monitor_due_ = now_;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
};

}  // namespace reeve::scheduler
