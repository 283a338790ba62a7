#include "tests/server/scheduler/simulator.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr Duration cost_of_any_request = 10us;

}  // namespace

double Traffic::p99_ms() const {
  if (response_ms.empty()) return std::numeric_limits<double>::infinity();
  std::vector<double> sorted = response_ms;
  std::ranges::sort(sorted);
  return sorted[sorted.size() * 99 / 100];
}

double Traffic::mean_ms() const {
  return std::accumulate(response_ms.begin(), response_ms.end(), 0.0) / static_cast<double>(response_ms.size());
}

WorkManagerState* Simulator::application(WorkManagerSettings settings) {
  return &scheduler.add_work_manager("default", {std::to_string(++applications_)}, std::move(settings));
}

Traffic& Simulator::add(const Traffic& traffic) {
  Traffic& added = traffic_.emplace_back(traffic);
  for (int i = 0; i < traffic.connections; ++i) {
    Client& client = clients_.emplace_back(*this, added);
    client.component = traffic.component;
    client.share_key = traffic.key;
    client.can_give_way = true;
    client.set_context({.caller = traffic.caller});
    pool_.at(pool_.now() + i * 10us, [this, &client] { send(client); });
  }
  return added;
}

void Simulator::measure(Duration warm_up, Duration span) {
  run_for(warm_up);
  most_busy = busy_;
  for (Traffic& traffic : traffic_) {
    traffic.cpu_seconds = traffic.thread_seconds = 0;
    traffic.refused = 0;
    traffic.response_ms.clear();
  }
  run_for(span);
}

void Simulator::run_for(Duration span) {
  for (const TimePoint end = pool_.now() + span; pool_.step(end);) {
  }
  count_thread_time();
}

void Simulator::count_thread_time() {
  const double elapsed = to_seconds(pool_.now() - std::exchange(counted_until_, pool_.now()));
  for (Traffic& traffic : traffic_) traffic.thread_seconds += elapsed * traffic.running;
}

Duration Simulator::vary(Duration span) { return span * static_cast<int>(980 + random_() % 41) / 1000; }

void Simulator::send(Client& client) {
  client.sent = pool_.now();
  if (client.traffic.changes_key) client.share_key = std::to_string(++keys_made_);
  pool_.submit(*client.traffic.manager, client);
}

void Simulator::send_again(Client& client) {
  ++client.traffic.refused;
  pool_.at(pool_.now() + 1ms, [this, &client] { send(client); });
}

void Simulator::begin(Client& client) {
  count_thread_time();
  client.burn = vary(client.traffic.handler.burn + cost_of_any_request);
  ++client.traffic.running;
  most_busy = std::max(most_busy, ++busy_);
  pool_.at(pool_.now() + vary(client.traffic.handler.sleep),
           [this, &client] { pool_.compute(client, client.burn, [this, &client] { finish(client); }); });
}

void Simulator::finish(Client& client) {
  count_thread_time();
  --busy_;
  Traffic& traffic = client.traffic;
  --traffic.running;
  traffic.cpu_seconds += to_seconds(client.burn);
  traffic.response_ms.push_back(to_milliseconds(pool_.now() - client.sent));
  pool_.at(pool_.now() + vary(traffic.pause), [this, &client] { send(client); });
  pool_.finish(client);
}

}  // namespace reeve::scheduler
