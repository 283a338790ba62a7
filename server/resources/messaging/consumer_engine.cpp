#include "server/resources/messaging/consumer_engine.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

/// Stands in a ConsumerHold for whichever setting gives the consumer's limit.
constexpr std::string_view own_limit = "limit";

/// Empty if the handler returned.
std::optional<std::string> failure_of(const std::function<void(const Message&)>& handler, const Message& message) {
  try {
    handler(message);
    return std::nullopt;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

/// The patience grows with each crash, so that a message that takes long to cause one is found in the end.
Duration patience_with(const Delivery& suspect, const ConsumerSettings& settings) {
  return settings.suspect_patience * std::min<std::uint32_t>(suspect.crashes.suspicions, 6);
}

}  // namespace

/// Takes one message when it starts, if there still is one, and handles it.
class ConsumerEngine::DeliveryTask final : public threads::Task {
 public:
  DeliveryTask(std::shared_ptr<ConsumerEngine> engine, std::shared_ptr<threads::Executor> executor, ConsumerHold hold)
      : engine(std::move(engine)), executor(std::move(executor)), hold(hold) {}

  void run() noexcept override { engine->run(*this); }

  void complete() noexcept override {
    const auto kept_alive = engine;
    kept_alive->end_task(*this, std::nullopt);
    kept_alive->submit_tasks();
  }

  void refuse(const threads::Refusal& refusal) noexcept override {
    std::shared_ptr { engine } -> end_task(*this, refusal);
  }

  std::string describe() const override {
    return fmt::format("message from {} to {}", engine->settings_.destination, engine->settings_.label);
  }

  const std::shared_ptr<ConsumerEngine> engine;
  const std::shared_ptr<threads::Executor> executor;
  const ConsumerHold hold;  ///< the engine's last before this task was made

  // Guarded by the engine's mutex.
  std::list<std::shared_ptr<DeliveryTask>>::iterator position;
  bool submitted = false;
  bool started = false;
};

ConsumerEngine::ConsumerEngine(ConsumerSettings settings, std::shared_ptr<SuspectGate> suspects, io::AlarmClock& alarms,
                               Logger log)
    : alarms_(alarms),
      log_(std::move(log)),
      suspect_gate_(std::move(suspects)),
      handler_(std::make_shared<const Handler>(std::exchange(settings.handler, nullptr))),
      status_{.label = settings.label, .paused = settings.start_paused},
      settings_(std::move(settings)) {}

void ConsumerEngine::start(MessageStore& store) {
  auto reader =
      store.subscribe(settings_.destination, settings_.subscription, settings_.durable, [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->submit_tasks();
      });
  {
    const Lock lock{mutex_};
    reader_ = std::move(reader);
    alarm_ = std::make_unique<io::Alarm>(alarms_, [this] { submit_now(); });
  }
  submit_now();
}

void ConsumerEngine::submit_now() {
  {
    const Lock lock{mutex_};
    holding_back_ = false;
  }
  submit_tasks();
}

void ConsumerEngine::set_paused(bool paused) {
  {
    const Lock lock{mutex_};
    status_.paused = paused;
  }
  submit_now();
}

void ConsumerEngine::submit_tasks() {
  std::uint64_t pass = 0;
  {
    const Lock lock{mutex_};
    if (!reader_) return;
    ++active_calls_;
    pass = ++last_pass_;
  }
  const std::size_t limit = settings_.limit();
  auto executor = settings_.executor();
  {
    const Lock lock{mutex_};
    // Passes run concurrently. An earlier one must not overwrite the limit that a later one has read.
    if (pass > limit_pass_) status_.limit = limit;
    limit_pass_ = std::max(limit_pass_, pass);
  }
  // Every task calls this function when it ends, so one pass need not submit more tasks than the limit.
  for (std::size_t count = 0; count <= limit; ++count) {
    const auto task = next_task(executor);
    if (!task) break;
    if (const auto refusal = executor->submit(*task)) {
      end_task(*task, refusal);
      break;
    }
    bool stopped = false;
    {
      const Lock lock{mutex_};
      task->submitted = true;
      stopped = !reader_;
    }
    if (stopped) withdraw(*task);
  }
  executor.reset();
  const Lock lock{mutex_};
  end_call();
}

std::shared_ptr<ConsumerEngine::DeliveryTask> ConsumerEngine::next_task(
    const std::shared_ptr<threads::Executor>& executor) {
  const Lock lock{mutex_};
  if (!can_deliver() || status_.paused) return note_hold("paused");
  if (holding_back_) return note_hold("refused");
  if (tasks_.size() >= status_.limit) return note_hold(own_limit);
  if (settings_.prefetch != 0 && status_.waiting >= settings_.prefetch) return nullptr;
  if (is_retrying_suspects()) {
    alarm_->set(suspects_until_);
    return note_hold("crash-retry");
  }
  if (is_backing_off()) {
    alarm_->set(backoff_until_.value_or(never));
    return note_hold("redelivery-delay");
  }
  backoff_until_.reset();
  const Availability available = reader_->available();
  if (available.is_paused) return note_hold("paused");
  if (available.ready <= status_.waiting + taking_) {
    if (available.next_due) alarm_->set(after(alarms_.now(), *available.next_due));
    return nullptr;
  }
  if (!executor) {
    hold_back("it has no work manager");
    return nullptr;
  }
  auto task = std::make_shared<DeliveryTask>(shared_from_this(), executor, last_hold_);
  task->position = tasks_.insert(tasks_.end(), task);
  ++status_.waiting;
  return task;
}

std::nullptr_t ConsumerEngine::note_hold(std::string_view limit) {
  last_hold_ = {limit, wall_now()};
  return nullptr;
}

void ConsumerEngine::run(DeliveryTask& task) {
  std::shared_ptr<MessageReader> reader;
  std::shared_ptr<const Handler> handler;
  {
    const Lock lock{mutex_};
    task.started = true;
    --status_.waiting;
    // The limit may have been lowered while this task waited.
    if (!can_deliver() || status_.paused || running_ >= status_.limit || is_retrying_suspects()) return;
    reader = reader_;
    handler = handler_;
    ++running_;
    ++taking_;
    ++active_calls_;
  }
  consume(task, reader, *handler);
  // After a stop these are the last references, and the handler's destructor is application code.
  reader.reset();
  handler.reset();
  const Lock lock{mutex_};
  --running_;
  end_call();
}

void ConsumerEngine::consume(const DeliveryTask& task, const std::shared_ptr<MessageReader>& reader,
                             const Handler& handler) {
  std::optional<Delivery> delivery;
  std::string store_error;
  try {
    delivery = reader->take(settings_.isolated_suspects ? std::string{} : settings_.application);
  } catch (const std::exception& error) {
    store_error = error.what();
  }
  const bool is_suspect = delivery && delivery->crashes.is_suspect();
  {
    const Lock lock{mutex_};
    --taking_;
    if (delivery) ++(is_suspect ? suspects_ : ordinary_);
    if (is_suspect) suspects_until_ = alarms_.now() + patience_with(*delivery, settings_);
    ordinary_ended_.notify_all();
  }

  if (delivery) {
    try {
      ConsumerHold hold = task.hold;
      if (hold.limit == own_limit && settings_.limit_cause) hold.limit = settings_.limit_cause();
      DeliveryScope scope{{settings_.application, settings_.destination, settings_.label, settings_.tracer},
                          delivery->message,
                          task,
                          hold};
      if (is_suspect) deliver_suspect(scope, reader, handler, *delivery);
      if (!is_suspect) deliver_ordinary(scope, *reader, handler, *delivery);
    } catch (const std::exception& error) {
      store_error = error.what();
    }
  }

  {
    const Lock lock{mutex_};
    if (delivery) --(is_suspect ? suspects_ : ordinary_);
    ordinary_ended_.notify_all();
    if (store_error.empty()) {
      holding_back_ = false;
      retry_ = first_retry;
      status_.held_back.clear();
      return;
    }
    const bool is_logged = status_.held_back == store_error;
    hold_back(store_error);
    if (is_logged) return;
  }
  log_.error("{} cannot consume from {}: {}", settings_.label, settings_.destination, store_error);
}

void ConsumerEngine::deliver_ordinary(DeliveryScope& scope, MessageReader& reader, const Handler& handler,
                                      const Delivery& delivery) {
  submit_tasks();  // there is room to prefetch another
  bool joins_suspect = false;
  {
    const Lock lock{mutex_};
    joins_suspect = suspects_ != 0 && !is_retrying_suspects();
  }
  if (joins_suspect) suspect_gate_->join();
  settle(reader, delivery, handle(scope, handler, delivery.message, nullptr));
}

void ConsumerEngine::deliver_suspect(DeliveryScope& scope, const std::shared_ptr<MessageReader>& reader,
                                     const Handler& handler, const Delivery& delivery) {
  submit_tasks();  // sets the alarm for suspects_until_
  const Duration patience = patience_with(delivery, settings_);
  {
    const TimePoint deadline = Clock::now() + patience;
    const Lock lock{mutex_};
    while (can_deliver() && ordinary_ + taking_ != 0 && ordinary_ended_.wait(mutex_, deadline)) continue;
  }
  SuspectGate::Pass pass{*suspect_gate_, patience, stop_.get_token()};
  bool is_stopped = false;
  bool is_quiet = false;
  {
    const Lock lock{mutex_};
    is_stopped = !can_deliver();
    is_quiet = ordinary_ + taking_ == 0;
    suspects_until_ = alarms_.now() + patience;
  }
  if (is_stopped) return settle(*reader, delivery, DeliveryFailure{.crash = Blame::innocent});
  suspect_gate_->join();  // in case the wait for the gate has timed out
  if (is_quiet) pass.claim_alone(reader, delivery.receipt);
  settle(*reader, delivery, handle(scope, handler, delivery.message, &pass));
}

void ConsumerEngine::settle(MessageReader& reader, const Delivery& delivery,
                            const std::optional<DeliveryFailure>& failure) {
  if (!failure) return reader.acknowledge(delivery);
  const Duration pause = reader.reject(delivery, *failure);
  const Lock lock{mutex_};
  if (pause > Duration::zero()) backoff_until_ = after(alarms_.now(), pause);
}

std::optional<DeliveryFailure> ConsumerEngine::handle(DeliveryScope& scope, const Handler& handler,
                                                      const Message& message, const SuspectGate::Pass* pass) {
  {
    const Lock lock{mutex_};
    ++status_.consuming;
  }
  const std::optional<std::string> reason = failure_of(handler, message);
  if (reason) scope.note_failure(*reason);
  const bool ran_alone = pass != nullptr && pass->is_alone();
  std::optional<Blame> blame;
  bool keeps_order = false;
  {
    const Lock lock{mutex_};
    --status_.consuming;
    ++(reason ? status_.failed : status_.handled);
    if (!reason) return std::nullopt;
    keeps_order = status_.limit == 1;
    if (crash_) blame = blame_for(*crash_, {message.id, settings_.application, ran_alone});
  }
  // Log only deliveries 1, 2, 4, 8 and so on, so that a message that always fails does not flood the log.
  if (blame.value_or(Blame::guilty) == Blame::guilty && std::has_single_bit(message.delivery_count)) {
    log_.warn("{} failed on delivery {} of message {} from {}: {}", settings_.label, message.delivery_count, message.id,
              settings_.destination, *reason);
  }
  return DeliveryFailure{*reason, settings_.redelivery_delay, blame, keeps_order};
}

void ConsumerEngine::end_task(DeliveryTask& task, std::optional<threads::Refusal> refusal) {
  std::list<std::shared_ptr<DeliveryTask>> ended;
  const Lock lock{mutex_};
  if (!task.started) --status_.waiting;
  if (refusal) hold_back(fmt::format("refused by {}: {}", task.executor->name(), scheduler::name_of(*refusal)));
  ended.splice(ended.end(), tasks_, task.position);
}

// An executor does not say when it has room again. So no more tasks are submitted until one of this consumer's tasks
// has succeeded, or the alarm rings.
void ConsumerEngine::hold_back(std::string reason) {
  status_.held_back = std::move(reason);
  if (!alarm_ || std::exchange(holding_back_, true)) return;
  alarm_->set(alarms_.now() + retry_);
  retry_ = std::min(retry_ * 2, longest_retry);
}

void ConsumerEngine::end_call() {
  if (--active_calls_ == 0 && !reader_) calls_ended_.notify_all();
}

void ConsumerEngine::withdraw(DeliveryTask& task) {
  task.interest = threads::Task::Interest::none;
  if (task.executor->withdraw(task)) end_task(task, std::nullopt);
}

void ConsumerEngine::stop() {
  stop_.request_stop();
  std::shared_ptr<const Handler> handler;
  std::shared_ptr<MessageReader> reader;
  std::unique_ptr<io::Alarm> alarm;
  std::vector<std::shared_ptr<DeliveryTask>> waiting;
  {
    const Lock lock{mutex_};
    if (!reader_) return;
    handler.swap(handler_);
    reader.swap(reader_);
    alarm.swap(alarm_);
    ordinary_ended_.notify_all();
    for (const auto& task : tasks_) {
      if (task->submitted && !task->started) waiting.push_back(task);
    }
  }
  for (const auto& task : waiting) withdraw(*task);
}

void ConsumerEngine::note_crash(const CrashReport& crash) {
  {
    const Lock lock{mutex_};
    crash_ = crash;
    ordinary_ended_.notify_all();
  }
  stop_.request_stop();
}

bool ConsumerEngine::wait(TimePoint deadline) {
  const Lock lock{mutex_};
  for (bool in_time = true; active_calls_ != 0 && in_time;) in_time = calls_ended_.wait(mutex_, deadline);
  return active_calls_ == 0;
}

bool ConsumerEngine::is_active() const {
  const Lock lock{mutex_};
  return reader_ || running_ != 0;
}

ConsumerStatus ConsumerEngine::status() const {
  const Lock lock{mutex_};
  ConsumerStatus status = status_;
  status.is_retrying_suspects = is_retrying_suspects();
  if (status.is_retrying_suspects)
    status.held_back = "it is retrying the messages that a crash interrupted, one at a time";
  status.is_backing_off = is_backing_off();
  if (status.is_backing_off) status.held_back = "it waits before it retries a message that keeps failing";
  return status;
}

}  // namespace reeve::resources
