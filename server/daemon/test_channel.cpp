#include "server/daemon/test_channel.hpp"

#include <algorithm>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include <reeve/operations.h>
#include <reeve/testing/channel.hpp>

#include "server/containers/beans/bean_lookup.hpp"
#include "server/containers/data/sql_messages.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"
#include "server/support/files.hpp"

namespace reeve::daemon {
namespace {

namespace channel = testing::channel;
using containers::Failure;

/// Gets a copy of each topic's messages for the test.
constexpr const char* test_subscription = "test";

/// The context root of the only web module, and otherwise nothing.
std::string only_context_root(const deployment::ApplicationTable& table) {
  std::vector<std::string> roots;
  for (const deployment::Deployed& each : table.all()) {
    if (!each.descriptor) continue;
    for (const descriptors::Module& module : each.descriptor->modules) {
      if (module.web) roots.push_back(module.context_root.value);
    }
  }
  return roots.size() == 1 ? roots.front() : "";
}

std::uint64_t unhandled_messages(const resources::DestinationStatus& destination) {
  std::uint64_t count = destination.backlog.messages();
  for (const resources::SubscriptionStatus& each : destination.subscriptions) {
    if (each.name == test_subscription) count -= each.backlog.messages();
  }
  return count;
}

class TestCommands {
 public:
  explicit TestCommands(domain::RunningDomain& domain) : domain_(domain), runtime_(domain.runtime()) {}

  /// Returns the frame that answers a command. The stores may be called only on a worker, so it runs there.
  std::string answer(const std::string& frame) {
    std::string reply;
    deployment::run_and_wait(workers_, "a test's command", [&] { reply = run_or_fail(wire::Reader{frame}); });
    return reply;
  }

 private:
  std::string run_or_fail(wire::Reader fields) try {
    return wire::pack(REEVE_OK) + run(fields.next<channel::Command>(), fields);
  } catch (const Failure& failure) {
    return wire::pack(failure.status(), failure.what());
  } catch (const resources::DataError& error) {
    return wire::pack(REEVE_DATABASE_ERROR, error.what(), error.sql_state());
  } catch (const std::exception& error) {
    return wire::pack(REEVE_FAILED, text_of(error));
  }

  std::string run(channel::Command command, wire::Reader& fields) {
    switch (command) {
      case channel::Command::start: return finish_start();
      case channel::Command::send: return send(fields);
      case channel::Command::receive: return receive(fields);
      case channel::Command::wait_until_empty: return wait_until_empty(fields);
      case channel::Command::execute: return execute(fields);
      case channel::Command::call: return call(fields);
      case channel::Command::read_log:
        runtime_.logging.flush();
        return wire::pack(read_file(runtime_.folder.root() / test_log_file));
    }
    throw Failure{REEVE_UNKNOWN_OPERATION, ""};
  }

  std::string finish_start() {
    const deployment::ConfigurationRef configuration = domain_.life_cycle().configuration();
    for (const descriptors::Destination& each : configuration->domain.destinations) {
      // A durable subscription stays when its consumer has gone.
      if (each.kind == descriptors::DestinationKind::topic) attach_paused(each.name, [](const resources::Message&) {});
    }
    const descriptors::TrustedProxy& proxy = *configuration->domain.server.web.trusted_proxy;
    return wire::pack(domain_.port(), only_context_root(domain_.life_cycle().table()), runtime_.folder.root().string(),
                      proxy.user_header, proxy.groups_header, proxy.tenant_header);
  }

  resources::DestinationSettings destination_named(const std::string& name) const {
    if (auto found = runtime_.broker.find(name)) return std::move(*found);
    throw Failure{REEVE_NOT_FOUND, fmt::format("there is no queue or topic '{}'; Options::queues can add one", name)};
  }

  resources::Consumer attach_paused(const std::string& name, std::function<void(const resources::Message&)> handler) {
    const bool is_topic = destination_named(name).kind == resources::DestinationKind::topic;
    return runtime_.broker.attach({.destination = name,
                                   .subscription = is_topic ? test_subscription : "",
                                   .durable = is_topic,
                                   .label = "the test",
                                   .executor = [workers = workers_] { return workers; },
                                   .limit = [] { return std::size_t{1}; },
                                   .prefetch = 0,
                                   .start_paused = true,
                                   .handler = std::move(handler)});
  }

  std::string send(wire::Reader& fields) {
    const auto [name, body, properties] = fields.read<std::string, std::string, resources::MessageProperties>();
    runtime_.broker.send(destination_named(name).name, resources::OutgoingMessage{body, properties});
    return {};
  }

  std::string receive(wire::Reader& fields) {
    const auto [name, timeout] = fields.read<std::string, std::chrono::nanoseconds>();
    // The consumer stops itself at its first message, so that it takes no second one.
    std::promise<resources::Message> first;
    std::future<resources::Message> taken = first.get_future();
    std::optional<resources::Consumer> consumer;
    consumer = attach_paused(name, [&](const resources::Message& message) {
      consumer->stop();
      first.set_value(message);
    });
    // A message that is already waiting is taken even if the timeout is 0.
    const Duration wait = is_message_waiting(name) ? std::max<Duration>(timeout, std::chrono::seconds{1}) : timeout;
    consumer->resume();
    taken.wait_for(wait);
    consumer->stop();
    consumer->wait();
    if (taken.wait_for(Duration::zero()) != std::future_status::ready) return wire::pack(false);
    const resources::Message message = taken.get();
    return wire::pack(true, message.body, message.properties, message.id, message.delivery_count);
  }

  resources::DestinationStatus status_of(const std::string& name) const {
    const std::vector<resources::DestinationStatus> all = runtime_.broker.status();
    return *std::ranges::find(all, destination_named(name).name, &resources::DestinationStatus::name);
  }

  bool is_message_waiting(const std::string& name) const { return status_of(name).backlog.depth > 0; }

  std::string wait_until_empty(wire::Reader& fields) const {
    const auto [name, timeout] = fields.read<std::string, std::chrono::nanoseconds>();
    const TimePoint deadline = after(Clock::now(), timeout);
    while (const std::uint64_t left = unhandled_messages(status_of(name))) {
      if (Clock::now() >= deadline) {
        throw std::runtime_error{fmt::format("after {:g} s, '{}' still has {} message{}", to_seconds(timeout), name,
                                             left, left == 1 ? "" : "s")};
      }
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    return {};
  }

  std::string execute(wire::Reader& fields) {
    auto [name, sql, parameters] = fields.read<std::string, wire::Text, wire::Reader>();
    const deployment::ConfigurationRef configuration = domain_.life_cycle().configuration();
    if (name.empty() && !configuration->domain.data_sources.empty())
      name = configuration->domain.data_sources.at(0).name;
    const auto source = runtime_.data_sources.find(name);
    if (!source) {
      throw Failure{REEVE_NOT_FOUND,
                    fmt::format("there is no data source '{}'; Options::data_sources can add one", name)};
    }
    const resources::SqlResult result =
        source->lease("the test").execute(sql, containers::unpack_sql_parameters(parameters));
    return containers::pack_sql_result(result);
  }

  std::string call(wire::Reader& fields) const {
    const auto [bean, method, argument, timeout] =
        fields.read<std::string, std::string, std::string, std::chrono::nanoseconds>();
    const auto entry = containers::enter_bean(runtime_.beans, bean);
    return wire::pack(entry.target->call_from_outside({"", method, argument}, after(Clock::now(), timeout)).first);
  }

  domain::RunningDomain& domain_;
  domain::Runtime& runtime_;
  const std::shared_ptr<threads::Executor> workers_ = deployment::thread_per_task(runtime_.workers, "test");
};

}  // namespace

void serve_test_channel(domain::RunningDomain& domain, int socket) {
  TestCommands commands{domain};
  // The fields of `start` were read before the server was started.
  std::optional<std::string> frame = wire::pack(channel::Command::start);
  while (frame && channel::send_frame(socket, commands.answer(*frame))) frame = channel::receive_frame(socket);
}

void report_to_test(int socket, std::string_view failure) {
  channel::send_frame(socket, wire::pack(REEVE_FAILED, failure));
}

}  // namespace reeve::daemon
