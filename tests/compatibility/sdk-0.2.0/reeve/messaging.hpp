// Queues, topics, listeners, and the endpoint through which an adapter feeds a message-driven bean.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <reeve/detail/boundary.hpp>
#include <reeve/work_manager.hpp>

namespace reeve::inline v1 {

using Properties = std::map<std::string, std::string, std::less<>>;

/// A message as it is delivered: at least once, and again if its handler throws.
class Message {
 public:
  explicit Message(wire::Reader& message)
      : body_(message.next<std::string>()),
        properties_(message.next<Properties>()),
        id_(message.next<std::string>()),
        delivery_count_(message.next<int>()) {}

  const std::string& body() const { return body_; }
  const Properties& properties() const { return properties_; }
  std::optional<std::string_view> property(std::string_view name) const {
    const auto found = properties_.find(name);
    return found == properties_.end() ? std::nullopt : std::optional<std::string_view>{found->second};
  }
  /// The same in each delivery. Empty for a message from an adapter.
  const std::string& id() const { return id_; }
  /// 1 the first time.
  int delivery_count() const { return delivery_count_; }

 private:
  std::string body_;
  Properties properties_;
  std::string id_;
  int delivery_count_;
};

using MessageHandler = std::function<void(const Message&)>;

namespace detail {

class ConsumerObject final : public Object {
 public:
  explicit ConsumerObject(MessageHandler handler) : handler_(std::move(handler)) {}

  bool receive(std::uint32_t operation, wire::Reader& message, std::string& /*answer*/) override {
    if (operation != REEVE_CONSUME) return false;
    handler_(Message{message});
    return true;
  }

 private:
  MessageHandler handler_;
};

}  // namespace detail

/// A callback that is attached to a queue or topic, until stop() or the end of the application.
class Listener {
 public:
  explicit Listener(detail::Resource resource) : resource_(std::move(resource)) {}

  /// Returns at once. Callbacks that have started finish.
  void stop() const { resource_.call(REEVE_STOP_LISTENING); }

 private:
  detail::Resource resource_;
};

/// A queue or topic, from lookup<Queue>() or lookup<Topic>(). Thread-safe.
class Destination {
 public:
  static constexpr reeve_resource_kind resource_kind = REEVE_DESTINATION;

  explicit Destination(detail::Resource resource) : resource_(std::move(resource)) {}

  /// Returns once the message is on disk. Throws Rejected if the destination or the disk is full.
  void send(std::string_view body, const Properties& properties = {}) const {
    resource_.call(REEVE_SEND, body, properties);
  }

  /// The message is stored now, and delivered once `delay` has passed. A time-to-deliver of the destination overrides
  /// the delay. Throws an Error for one of more than 100 years.
  template <typename Rep, typename Period>
  void send(std::string_view body, const Properties& properties, std::chrono::duration<Rep, Period> delay) const {
    resource_.call(REEVE_SEND_DELAYED, body, properties, detail::to_timeout(delay));
  }

  /// Calls `handler` for as many messages at once as the work manager's maximum allows, or for 16 if it has none. On a
  /// topic, a named subscription keeps the messages that arrive while nobody listens.
  Listener listen(const WorkManager& work_manager, MessageHandler handler, std::string_view subscription = {}) const {
    const auto object = detail::hand_over(std::make_unique<detail::ConsumerObject>(std::move(handler)));
    const auto answer = resource_.call(REEVE_LISTEN, object, work_manager.resource().handle(), subscription);
    return Listener{detail::Resource{answer.first<wire::Number>()}};
  }

 private:
  detail::Resource resource_;
};

using Queue = Destination;

/// Unlike lookup<Queue>(), which also finds a topic, lookup<Topic>() throws NotFound for the name of a queue.
class Topic : public Destination {
 public:
  static constexpr bool must_be_topic = true;

  using Destination::Destination;
  Topic(Destination destination) : Destination(std::move(destination)) {}
};

/// A message on its way from an adapter to a bean.
class Delivery {
 public:
  explicit Delivery(detail::Resource job) : job_(std::move(job)) {}

  /// Waits until the bean has handled it. Throws an Error if the bean threw, and Rejected if it never ran.
  void wait() const {
    const auto answer = detail::call_server(REEVE_WAIT, true, wire::no_timeout, std::vector{job_.handle()});
    const auto [outcome, reason] = answer.first<wire::Reader>().read<std::uint32_t, std::string>();
    if (outcome == REEVE_JOB_REJECTED) throw Rejected{reason};
    if (outcome == REEVE_JOB_FAILED) throw Error{reason};
  }

 private:
  detail::Resource job_;
};

/// One message-driven bean, as the adapter that it names sees it.
class Endpoint {
 public:
  explicit Endpoint(detail::Resource resource) : resource_(std::move(resource)) {}

  /// Hands a message to the bean under its dispatch policy. Blocks while the bean is full; throws Rejected once the
  /// application is stopping.
  Delivery deliver(std::string_view body, const Properties& properties = {}) const {
    return Delivery{detail::Resource{resource_.call(REEVE_DELIVER, body, properties).first<wire::Number>()}};
  }

 private:
  detail::Resource resource_;
};

}  // namespace reeve::inline v1
