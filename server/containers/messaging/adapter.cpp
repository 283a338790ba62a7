#include "server/containers/messaging/adapter.hpp"

#include <algorithm>
#include <utility>

#include "server/containers/work/work.hpp"
#include "server/resources/messaging/delivery_scope.hpp"
#include "server/threads/submit_function.hpp"

namespace reeve::containers {
namespace {

/// A refused delivery is retried on a timer, because room in a shared capacity can appear at any time.
constexpr std::chrono::milliseconds retry_after_refusal{20};
constexpr std::chrono::seconds longest_restart_pause{30};

}  // namespace

class Adapter::Delivery final : public ModuleJob {
 public:
  Delivery(const threads::Executor& executor, Adapter& adapter, resources::Message message, Gate::Pass pass)
      : ModuleJob{executor}, adapter_(adapter), message_(std::move(message)), pass_(std::move(pass)) {
    component = &adapter;
    component_name = adapter.bean_.descriptor().name;
  }

  std::string describe() const override { return "message for " + adapter_.bean_.descriptor().name; }

 private:
  void execute() noexcept override {
    const ApplicationContext& application = adapter_.bean_.context();
    const std::string& bean = adapter_.bean_.descriptor().name;
    resources::DeliveryScope scope{
        {application.application, bean, bean, &application.services.tracer}, message_, *this, {}};
    try {
      adapter_.bean_.handle(message_);
    } catch (const std::exception& error) {
      failure_ = error.what();
      scope.note_failure(failure_);
      application.log.warn("{} threw: {}", describe(), failure_);
    }
  }

  void on_end(std::optional<threads::Refusal> /*refusal*/) noexcept override {
    adapter_.release();
    pass_.reset();
  }

  Adapter& adapter_;
  const resources::Message message_;
  Gate::Pass pass_;
};

void Adapter::start() {
  ApplicationContext& context = bean_.context();
  const std::shared_ptr<Gate> pass = context.work.try_enter();
  if (!pass) return;
  threads::submit_function(context.daemons, context.log, "adapter " + registration_.class_name,
                           [this, pass] { run(); });
}

void Adapter::run() {
  const descriptors::Bean& bean = bean_.descriptor();
  ApplicationContext& context = bean_.context();
  const CallScope scope{{.naming = &bean.naming}};
  for (std::chrono::seconds span{1}; !context.calls.is_closed(); span = std::min(2 * span, longest_restart_pause)) {
    try {
      const ObjectRef object = registration_.create(bean.name, bean.messages.activation_config, CallContext::current());
      object->call(REEVE_RUN_ADAPTER, object->library().handles().add(shared_from_this()));
      return;
    } catch (const std::exception& failure) {
      if (context.calls.is_closed() || context.state.has_crashed()) return;
      context.log.error("adapter '{}' of '{}' starts again in {} s: {}", registration_.class_name, bean.name,
                        span.count(), failure.what());
      pause(span);
    }
  }
}

bool Adapter::receive(Call& call) {
  if (call.operation != REEVE_DELIVER) return false;
  resources::Message message{.delivery_count = 1};
  std::tie(message.body, message.properties) = call.message.read<std::string, resources::MessageProperties>();
  for (;;) {
    Gate::Pass pass = reserve();
    threads::Executor& executor = bean_.binding().executor();
    const auto delivery = std::make_shared<Delivery>(executor, *this, message, std::move(pass));
    if (!delivery->submit_to(executor, delivery, threads::WhenFull::block)) {
      call.reply(call.library.handles().add(delivery));
      return true;
    }
    release();
    pause(retry_after_refusal);
  }
}

Gate::Pass Adapter::reserve() {
  ApplicationContext& context = bean_.context();
  const Lock lock{mutex_};
  while (!context.calls.is_closed() && (context.state.in_admin_mode() || in_flight_ >= bean_.limit()))
    changed_.wait(mutex_);
  Gate::Pass pass = context.calls.try_enter();
  if (!pass) throw Failure{REEVE_REJECTED, "the application is stopping"};
  ++in_flight_;
  return pass;
}

void Adapter::release() {
  const Lock lock{mutex_};
  --in_flight_;
  changed_.notify_all();
}

void Adapter::pause(Duration span) {
  const Lock lock{mutex_};
  if (!bean_.context().calls.is_closed()) changed_.wait(mutex_, Clock::now() + span);
}

void Adapter::wake() {
  const Lock lock{mutex_};
  changed_.notify_all();
}

}  // namespace reeve::containers
