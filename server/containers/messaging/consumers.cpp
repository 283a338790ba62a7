#include "server/containers/messaging/consumers.hpp"

#include <algorithm>

#include "server/containers/messaging/crash_report.hpp"
#include "server/resources/messaging/broker.hpp"

namespace reeve::containers {

Failure failure_for(const resources::MessagingError& error) {
  using Cause = resources::MessagingError::Cause;
  if (error.cause() == Cause::unknown_destination) return {REEVE_NOT_FOUND, error.what()};
  const bool is_temporary =
      error.cause() == Cause::quota || error.cause() == Cause::disk_full || error.cause() == Cause::unavailable;
  return {is_temporary ? REEVE_REJECTED : REEVE_FAILED, error.what()};
}

ConsumerLimit consumer_limit(const Binding& binding, std::size_t instances) {
  const Binding::ThreadCounts threads = binding.target().thread_counts();
  ConsumerLimit limit{default_consumer_limit, "default"};
  if (threads.min > limit.count) limit = {threads.min.value_or(0), "min-threads-constraint"};
  if (threads.max) limit = {*threads.max, "max-threads-constraint"};
  if (instances < limit.count) limit = {instances, "max-beans-in-free-pool"};
  return limit;
}

std::shared_ptr<resources::Consumer> Consumers::attach(resources::ConsumerSettings settings, const Binding& binding,
                                                       std::size_t instances) {
  const auto destination = context_.services.broker.find(settings.destination);
  Attached added{nullptr, destination ? destination->name : settings.destination, &binding, instances};
  settings.executor = [&binding] { return binding.target().executor; };
  settings.limit = [&binding, instances] { return consumer_limit(binding, instances).count; };
  settings.start_paused = true;
  settings.application = context_.application;
  settings.tracer = &context_.services.tracer;
  settings.limit_cause = [&binding, instances] { return consumer_limit(binding, instances).cause; };
  if (context_.process != nullptr) settings.isolated_suspects = suspects_;
  try {
    added.consumer = std::make_shared<resources::Consumer>(context_.services.broker.attach(std::move(settings)));
  } catch (const resources::MessagingError& error) {
    throw failure_for(error);
  }

  const Lock lock{mutex_};
  std::erase_if(attached_, [](const Attached& each) { return each.consumer->has_ended(); });
  attached_.push_back(added);
  if (stopped_) {
    added.consumer->stop();
  } else if (!paused_) {
    added.consumer->resume();
  }
  return added.consumer;
}

void Consumers::set_paused(bool paused) {
  const Lock lock{mutex_};
  paused_ = paused;
  for (const Attached& each : attached_) {
    if (paused) {
      each.consumer->pause();
    } else {
      each.consumer->resume();
    }
  }
}

void Consumers::follow_bindings() const {
  for (const Attached& each : attached()) each.consumer->settings_changed();
}

void Consumers::stop() {
  {
    const Lock lock{mutex_};
    stopped_ = true;
  }
  for (const Attached& each : attached()) each.consumer->stop();
}

void Consumers::note_crash(const std::optional<host::Crash>& crash) {
  resources::CrashReport report = crash_report_of(crash);
  if (!crash && context_.state.is_forced()) report.is_unrelated = true;  // the operator had the process killed
  for (const Attached& each : attached()) each.consumer->note_crash(report);
}

bool Consumers::wait(TimePoint deadline) const {
  return std::ranges::all_of(attached(), [deadline](const Attached& each) { return each.consumer->wait(deadline); });
}

std::vector<ConsumerReport> Consumers::report() const {
  std::vector<ConsumerReport> reports;
  for (const Attached& each : attached()) {
    if (each.consumer->has_ended()) continue;
    reports.push_back({each.destination, each.binding->executor().name(),
                       consumer_limit(*each.binding, each.instances).cause, each.consumer->status()});
  }
  return reports;
}

std::vector<Consumers::Attached> Consumers::attached() const {
  const Lock lock{mutex_};
  return attached_;
}

}  // namespace reeve::containers
