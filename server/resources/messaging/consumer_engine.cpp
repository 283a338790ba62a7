#include "server/resources/messaging/consumer_engine.hpp"

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include <fmt/core.h>

namespace reeve::resources {
namespace {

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

}  // namespace

/// The right to handle one message.
class ConsumerEngine::Turn final : public threads::Task {
 public:
  Turn(std::shared_ptr<ConsumerEngine> engine, std::shared_ptr<threads::Executor> executor)
      : engine(std::move(engine)), executor(std::move(executor)) {}

  void run() noexcept override { engine->run(*this); }

  void complete() noexcept override {
    const auto survivor = engine;
    survivor->end(*this, std::nullopt);
    survivor->submit_turns();
  }

  void refuse(const threads::Refusal& refusal) noexcept override {
    std::shared_ptr { engine } -> end(*this, refusal);
  }

  std::string describe() const override {
    return fmt::format("message from {} to {}", engine->settings_.destination, engine->settings_.label);
  }

  const std::shared_ptr<ConsumerEngine> engine;
  const std::shared_ptr<threads::Executor> executor;

  // Guarded by the engine's mutex.
  std::list<std::shared_ptr<Turn>>::iterator place;
  bool submitted = false;
  bool started = false;
};

ConsumerEngine::ConsumerEngine(ConsumerSettings settings, io::AlarmClock& alarms, Logger log)
    : alarms_(alarms),
      log_(std::move(log)),
      handler_(std::make_shared<const Handler>(std::exchange(settings.handler, nullptr))),
      status_{.label = settings.label, .paused = settings.start_paused},
      settings_(std::move(settings)) {}

void ConsumerEngine::start(MessageStore& store) {
  auto subscription =
      store.subscribe(settings_.destination, settings_.subscription, settings_.durable, [weak = weak_from_this()] {
        if (const auto self = weak.lock()) self->submit_turns();
      });
  {
    const Lock lock{mutex_};
    subscription_ = std::move(subscription);
    alarm_ = std::make_unique<io::Alarm>(alarms_, [this] { poke(); });
  }
  poke();
}

void ConsumerEngine::poke() {
  {
    const Lock lock{mutex_};
    holding_back_ = false;
  }
  submit_turns();
}

void ConsumerEngine::set_paused(bool paused) {
  {
    const Lock lock{mutex_};
    status_.paused = paused;
  }
  poke();
}

void ConsumerEngine::submit_turns() {
  std::uint64_t pass = 0;
  {
    const Lock lock{mutex_};
    if (!subscription_) return;
    ++visitors_;
    pass = ++last_pass_;
  }
  const std::size_t limit = settings_.limit();
  auto executor = settings_.executor();
  {
    const Lock lock{mutex_};
    // A slow pass must not put back a limit that a later one has seen changed.
    if (pass > limit_pass_) status_.limit = limit;
    limit_pass_ = std::max(limit_pass_, pass);
  }
  // Each turn that ends comes here again, so one pass need never outlast the limit.
  for (std::size_t count = 0; count <= limit; ++count) {
    const auto turn = next_turn(executor);
    if (!turn) break;
    if (const auto refusal = executor->submit(*turn)) {
      end(*turn, refusal);
      break;
    }
    bool stopped = false;
    {
      const Lock lock{mutex_};
      turn->submitted = true;
      stopped = !subscription_;
    }
    if (stopped) withdraw(*turn);
  }
  executor.reset();
  const Lock lock{mutex_};
  leave();
}

std::shared_ptr<ConsumerEngine::Turn> ConsumerEngine::next_turn(const std::shared_ptr<threads::Executor>& executor) {
  const Lock lock{mutex_};
  if (!subscription_ || status_.paused || holding_back_ || turns_.size() >= status_.limit) return nullptr;
  if (settings_.prefetch != 0 && status_.waiting >= settings_.prefetch) return nullptr;
  const Availability available = subscription_->available();
  if (available.ready <= status_.waiting + taking_) {
    if (available.next_due) alarm_->set(after(alarms_.now(), *available.next_due));
    return nullptr;
  }
  if (!executor) {
    hold_back("it has no work manager");
    return nullptr;
  }
  auto turn = std::make_shared<Turn>(shared_from_this(), executor);
  turn->place = turns_.insert(turns_.end(), turn);
  ++status_.waiting;
  return turn;
}

void ConsumerEngine::run(Turn& turn) {
  std::shared_ptr<Subscription> subscription;
  std::shared_ptr<const Handler> handler;
  {
    const Lock lock{mutex_};
    turn.started = true;
    --status_.waiting;
    // The limit may have been lowered while this turn waited.
    if (!subscription_ || status_.paused || running_ >= status_.limit) return;
    subscription = subscription_;
    handler = handler_;
    ++running_;
    ++taking_;
    ++visitors_;
  }
  consume(*subscription, *handler);
  // After a stop these are the last references, and the handler's destructor is application code.
  subscription.reset();
  handler.reset();
  const Lock lock{mutex_};
  --running_;
  leave();
}

void ConsumerEngine::consume(Subscription& subscription, const Handler& handler) {
  std::optional<Delivery> delivery;
  std::string trouble;
  try {
    delivery = subscription.take();
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  {
    const Lock lock{mutex_};
    --taking_;
    if (delivery) ++status_.consuming;
  }

  if (delivery) {
    submit_turns();  // there is room to prefetch another
    const Message& message = delivery->message;
    const auto failure = failure_of(handler, message);
    {
      const Lock lock{mutex_};
      --status_.consuming;
      ++(failure ? status_.failed : status_.handled);
    }
    // A message that fails for ever is logged ever more rarely.
    if (failure && std::has_single_bit(message.delivery_count)) {
      log_.warn("{} failed on delivery {} of message {} from {}: {}", settings_.label, message.delivery_count,
                message.id, settings_.destination, *failure);
    }
    try {
      if (failure) subscription.reject(*delivery, *failure, settings_.redelivery_delay);
      if (!failure) subscription.acknowledge(*delivery);
    } catch (const std::exception& error) {
      trouble = error.what();
    }
  }

  {
    const Lock lock{mutex_};
    if (trouble.empty()) {
      holding_back_ = false;
      retry_ = first_retry;
      status_.held_back.clear();
      return;
    }
    const bool known = status_.held_back == trouble;
    hold_back(trouble);
    if (known) return;
  }
  log_.error("{} cannot consume from {}: {}", settings_.label, settings_.destination, trouble);
}

void ConsumerEngine::end(Turn& turn, std::optional<threads::Refusal> refusal) {
  std::list<std::shared_ptr<Turn>> ended;
  const Lock lock{mutex_};
  if (!turn.started) --status_.waiting;
  if (refusal) hold_back(fmt::format("refused by {}: {}", turn.executor->name(), scheduler::name_of(*refusal)));
  ended.splice(ended.end(), turns_, turn.place);
}

// An executor does not say when it has room again, so this waits for one of our own turns to end, or for the alarm.
void ConsumerEngine::hold_back(std::string reason) {
  status_.held_back = std::move(reason);
  if (!alarm_ || std::exchange(holding_back_, true)) return;
  alarm_->set(alarms_.now() + retry_);
  retry_ = std::min(retry_ * 2, longest_retry);
}

void ConsumerEngine::leave() {
  if (--visitors_ == 0 && !subscription_) quiet_.notify_all();
}

void ConsumerEngine::withdraw(Turn& turn) {
  turn.interest = threads::Task::Interest::none;
  if (turn.executor->withdraw(turn)) end(turn, std::nullopt);
}

void ConsumerEngine::stop() {
  std::shared_ptr<const Handler> handler;
  std::shared_ptr<Subscription> subscription;
  std::unique_ptr<io::Alarm> alarm;
  std::vector<std::shared_ptr<Turn>> waiting;
  {
    const Lock lock{mutex_};
    if (!subscription_) return;
    handler.swap(handler_);
    subscription.swap(subscription_);
    alarm.swap(alarm_);
    for (const auto& turn : turns_) {
      if (turn->submitted && !turn->started) waiting.push_back(turn);
    }
  }
  for (const auto& turn : waiting) withdraw(*turn);
}

bool ConsumerEngine::wait(TimePoint deadline) {
  const Lock lock{mutex_};
  for (bool in_time = true; visitors_ != 0 && in_time;) in_time = quiet_.wait(mutex_, deadline);
  return visitors_ == 0;
}

bool ConsumerEngine::is_present() const {
  const Lock lock{mutex_};
  return subscription_ || running_ != 0;
}

ConsumerStatus ConsumerEngine::status() const {
  const Lock lock{mutex_};
  return status_;
}

}  // namespace reeve::resources
