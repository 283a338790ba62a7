// Closed-loop clients of a SimulatedPool. The simulator measures all figures itself, and takes none from the scheduler.
#pragma once

#include <deque>
#include <random>
#include <string>
#include <vector>

#include "server/scheduler/simulated_pool.hpp"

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
  SimulatedPool pool_;

 public:
  explicit Simulator(double cpus = 2, const PoolSettings& settings = {})
      : pool_(settings, cpus, TimePoint{std::chrono::hours(1)}) {}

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

  Scheduler& scheduler = pool_.scheduler();
  int most_busy = 0;

 private:
  struct Client final : SimulatedTask {
    Client(Simulator& owner, Traffic& of) : simulator(owner), traffic(of) {}

    void start() override { simulator.begin(*this); }
    void refuse(Refusal /*refusal*/) override { simulator.send_again(*this); }

    Simulator& simulator;
    Traffic& traffic;
    TimePoint sent;
    Duration burn{};
  };

  void send(Client& client);
  void send_again(Client& client);
  void begin(Client& client);
  void finish(Client& client);
  void count_thread_time();
  Duration vary(Duration span);

  std::deque<Traffic> traffic_;
  std::deque<Client> clients_;
  TimePoint counted_until_;
  int applications_ = 0;
  int keys_made_ = 0;
  int busy_ = 0;
  std::minstd_rand random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): runs must repeat
};

}  // namespace reeve::scheduler
