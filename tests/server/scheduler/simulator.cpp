#include "tests/server/scheduler/simulator.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace reeve::scheduler {
namespace {

using namespace std::chrono_literals;

constexpr Duration wake_up_time = 50us;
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
    Client& client = clients_.emplace_back();
    client.traffic = &added;
    client.component = traffic.component;
    client.share_key = traffic.key;
    client.can_give_way = true;
    client.set_context({.caller = traffic.caller});
    at(now_ + i * 10us, [this, &client] { send(client); });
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

double Simulator::speed() const { return cpus_ / std::max(cpus_, static_cast<double>(burning_.size())); }

void Simulator::run_for(Duration span) {
  const TimePoint end = now_ + span;
  while (now_ < end) {
    TimePoint burn_ends = never;
    if (!burning_.empty()) {
      const std::chrono::duration<double> left{std::max(0.0, burning_.begin()->first - cpu_given_) / speed()};
      burn_ends = now_ + std::chrono::ceil<Duration>(left);
    }
    const TimePoint event_due = events_.empty() ? never : events_.begin()->first;
    move_to(std::max(now_, std::min({end, burn_ends, event_due, monitor_due_})));

    if (now_ >= burn_ends) {
      finish(*burning_.extract(burning_.begin()).mapped());
    } else if (now_ >= event_due) {
      events_.extract(events_.begin()).mapped()();
    } else if (now_ >= monitor_due_) {
      run_monitor();
    }
    wake();
  }
}

void Simulator::move_to(TimePoint time) {
  const double elapsed = to_seconds(time - now_);
  cpu_given_ += elapsed * speed();
  for (Traffic& traffic : traffic_) traffic.thread_seconds += elapsed * traffic.running;
  now_ = time;
  scheduler.advance(now_);
}

Duration Simulator::vary(Duration span) { return span * static_cast<int>(980 + random_() % 41) / 1000; }

void Simulator::send(Client& client) {
  client.sent = now_;
  if (client.traffic->changes_key) client.share_key = std::to_string(++keys_made_);
  if (scheduler.admit(*client.traffic->manager, client)) send_again(client);
}

void Simulator::send_again(Client& client) {
  ++client.traffic->refused;
  at(now_ + 1ms, [this, &client] { send(client); });
}

void Simulator::send_again(const Refusals& refused) {
  for (const Refused& each : refused) send_again(static_cast<Client&>(*each.task));
}

/// What the real pool does whenever it releases its mutex.
void Simulator::wake() {
  if (auto* worker = static_cast<SimulatedWorker*>(policy_.choose_worker_to_wake().worker)) {
    worker->sleeps_until = never;
    at(now_ + wake_up_time, [this, worker] { step(*worker); });
  }
  if (policy_.should_wake_monitor()) monitor_due_ = now_;
}

void Simulator::run_monitor() {
  const MonitorStep next = policy_.next_monitor_step();
  monitor_due_ = next.action == MonitorStep::Action::sleep ? next.until : now_;
  if (next.action == MonitorStep::Action::tick) tick();
  if (next.action == MonitorStep::Action::grow) grow();
}

void Simulator::grow() {
  const std::optional<Growth> growth = policy_.begin_growth();
  if (!growth) return;
  SimulatedWorker& worker = workers_.emplace_back();
  worker.is_wake_up = growth->is_wake_up;
  at(now_ + wake_up_time, [this, &worker] { step(worker); });
  policy_.end_growth(*growth, std::nullopt);
}

void Simulator::step(SimulatedWorker& worker) {
  Refusals refused;
  const WorkerStep next = policy_.next_step(worker, refused);
  send_again(refused);
  worker.sleeps_until = next.until;
  if (next.run != nullptr) begin(worker, *next.run);
  if (next.until == never) return;
  at(next.until, [this, &worker] {
    if (worker.sleeps_until == now_) step(worker);
  });
}

void Simulator::begin(SimulatedWorker& worker, Run& run) {
  auto& client = static_cast<Client&>(*run.task);
  client.worker = &worker;
  client.run = &run;
  client.burn = vary(client.traffic->handler.burn + cost_of_any_request);
  ++client.traffic->running;
  most_busy = std::max(most_busy, ++busy_);
  at(now_ + vary(client.traffic->handler.sleep), [this, &client] {
    client.runnable_since = now_;
    burning_.emplace(cpu_given_ + to_seconds(client.burn), &client);
  });
}

void Simulator::finish(Client& client) {
  const Usage usage{client.burn, now_ - client.runnable_since - client.burn};
  scheduler.finish(*client.run, client.run->measure ? std::optional(usage) : std::nullopt);
  client.runnable_since = never;
  --busy_;
  Traffic& traffic = *client.traffic;
  --traffic.running;
  traffic.cpu_seconds += to_seconds(client.burn);
  traffic.response_ms.push_back(to_milliseconds(now_ - client.sent));
  at(now_ + vary(traffic.pause), [this, &client] { send(client); });
  step(*client.worker);
}

void Simulator::tick() {
  policy_.begin_tick();
  std::vector<Sample> samples;
  scheduler.choose_samples(samples);
  for (Sample& sample : samples) sample.runnable = static_cast<Client*>(sample.run->task)->runnable_since != never;
  scheduler.observe(samples);
  Refusals refused;
  scheduler.expire(refused);
  send_again(refused);
  policy_.end_tick();
}

}  // namespace reeve::scheduler
