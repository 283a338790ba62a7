#include "server/containers/messaging/destination_handle.hpp"

#include "server/containers/boundary/library.hpp"
#include "server/containers/work/work.hpp"
#include "server/resources/messaging/broker.hpp"
#include "server/resources/messaging/delivery_scope.hpp"
#include "server/support/call_context.hpp"
#include "server/threads/reported_wait.hpp"

namespace reeve::containers {
namespace {

class ListenerHandle final : public HandleTarget {
 public:
  explicit ListenerHandle(std::shared_ptr<resources::Consumer> consumer) : consumer_(std::move(consumer)) {}

  bool receive(Call& call) override {
    if (call.operation != REEVE_STOP_LISTENING) return false;
    consumer_->stop();
    return true;
  }

 private:
  const std::shared_ptr<resources::Consumer> consumer_;
};

}  // namespace

bool DestinationHandle::receive(Call& call) {
  const bool is_send = call.operation == REEVE_SEND || call.operation == REEVE_SEND_DELAYED;
  if (is_send) send(call);
  if (call.operation == REEVE_LISTEN) listen(call);
  return is_send || call.operation == REEVE_LISTEN;
}

void DestinationHandle::send(Call& call) const {
  auto [body, properties] = call.message.read<std::string, resources::MessageProperties>();
  const Duration delay = call.operation == REEVE_SEND_DELAYED ? call.message.next<Duration>() : Duration{};
  // The SDK sends a longer delay as wire::no_timeout, which is negative.
  if (delay < Duration::zero()) throw Failure{REEVE_FAILED, "a message's delay can be at most 100 years"};
  const threads::ReportedWait wait{threads::WaitKind::send, name_};
  const ApplicationContext& context = call.library.context();
  tracing::Span span{CallContext::current().trace, tracing::SpanKind::producer, context.application};
  if (span.is_recorded()) {
    const auto destination = context.services.broker.find(name_);
    resources::describe_messaging(span, "send", destination ? destination->name : name_);
  }
  std::string carried = tracing::encode_context(span.inside(CallContext::current()), wall_now());
  try {
    span.set("messaging.message.id",
             context.services.broker.send(name_, {std::move(body), std::move(properties), std::move(carried), delay}));
  } catch (const resources::MessagingError& error) {
    span.fail("_OTHER", error.what());
    throw failure_for(error);
  }
}

void DestinationHandle::listen(Call& call) const {
  const ObjectRef object = ModuleObject::adopt(call);
  const auto work_manager = call.library.handles().get<WorkManagerHandle>(call.message.next<wire::Number>());
  const auto subscription = call.message.next<wire::Text>();
  const ApplicationContext& context = call.library.context();

  resources::ConsumerSettings settings;
  settings.destination = name_;
  settings.durable = !subscription.empty();
  settings.subscription =
      settings.durable ? fmt::format("{}/{}", context.application, subscription)
                       : fmt::format("{}/listener {}.{:x}", context.application, context.version, object->handle());
  settings.label = context.application + "/listener";
  settings.handler = [object, naming = CallContext::current().naming](const resources::Message& message) {
    const CallScope scope{CallContext::current().with_naming(naming)};
    object->call(REEVE_CONSUME, message.body, message.properties, message.id, message.delivery_count);
  };
  Quota::Permit handle = call.library.handles().reserve();
  auto consumer = consumers_.attach(std::move(settings), work_manager->binding());
  call.reply(call.library.handles().add(std::make_shared<ListenerHandle>(std::move(consumer)), std::move(handle)));
}

}  // namespace reeve::containers
