// The test kit: runs an application on a real server, for a test in GoogleTest or any other framework.
//
//   reeve::testing::App app{"build/shop"};
//   EXPECT_EQ(app.get("/items/7").status, 200);
//
// Each App starts a `reeve` process of its own, on a free port and with empty stores. The process ends and removes its
// files when the App is destroyed, and also when the test crashes. There is nothing to link.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <reeve/data_source.hpp>
#include <reeve/messaging.hpp>
#include <reeve/testing/client.hpp>

namespace reeve::testing {

inline constexpr std::chrono::seconds default_wait{10};

struct Options {
  /// Whatever `reeve deploy` takes. If there is none, the module that reeve_add_test() names.
  std::vector<std::string> applications{};
  /// A config.xml. Without one, the server has the data source and the queues that `reeve init` writes.
  std::string config{};
  /// A deployment plan for the first application.
  std::string plan{};
  /// Variables for the descriptors' ${...}, and for the application.
  Environment environment{};
  /// The database of the default data source and of `data_sources`. In memory, each has a database of its own.
  std::string database_url = "jdbc:sqlite::memory:";
  /// Further resources to create, by JNDI name.
  std::vector<std::string> data_sources{};
  std::vector<std::string> queues{};
  std::vector<std::string> topics{};
  /// How long a request or a bean may take to answer.
  std::chrono::milliseconds timeout = std::chrono::seconds{60};
};

/// A data source of the server, and so the same database that the application sees. Thread-safe.
class Database {
 public:
  Database(std::shared_ptr<detail::Server> server, std::string name)
      : server_(std::move(server)), name_(std::move(name)) {}

  /// As Lease::execute(), but each call takes a connection for itself, and commits.
  template <typename... Parameters>
  Rows execute(std::string_view sql, const Parameters&... parameters) const {
    std::string values;
    (Value{parameters}.pack_into(values), ...);
    return Rows{wire::Reader{server_->process.ask(channel::Command::execute, name_, sql, values)}};
  }

 private:
  std::shared_ptr<detail::Server> server_;
  std::string name_;
};

/// A running application, and a first Client of it. The functions that App adds are thread-safe, and run one at a time.
class App : public Client {
 public:
  /// Returns when the application runs. Throws Error, with the cause, if it cannot start.
  App() : App{Options{}} {}
  explicit App(const std::filesystem::path& application) : App{Options{.applications = {application.string()}}} {}
  explicit App(const Options& settings) : Client{start(settings)} {}
  App(const App&) = delete;
  App& operator=(const App&) = delete;
  ~App() { server()->process.stop(); }

  /// Another user, with no cookies, headers or identity yet.
  Client client() const { return Client{server()}; }

  /// Sends a message to a queue or topic.
  void send(std::string_view destination, std::string_view body, const Properties& properties = {}) const {
    ask(channel::Command::send, destination, body, properties);
  }

  /// Takes the next message from a queue, or the test's own copy of a topic's. Empty if none comes in time.
  std::optional<Message> receive(std::string_view destination, std::chrono::milliseconds wait = default_wait) const {
    const std::string answer = ask(channel::Command::receive, destination, wait);
    wire::Reader fields{answer};
    if (!fields.next<bool>()) return std::nullopt;
    return Message{fields};
  }

  /// Waits until the application has handled every message of a queue or topic. Throws Error if some are left.
  void wait_until_empty(std::string_view destination, std::chrono::milliseconds wait = default_wait) const {
    ask(channel::Command::wait_until_empty, destination, wait);
  }

  /// By name or JNDI name. Without one, the server's first data source.
  Database database(std::string name = {}) const { return {server(), std::move(name)}; }

  /// Calls a session bean, which is named as for `reeve call`.
  std::string call(std::string_view bean, std::string_view method, std::string_view argument = {}) const {
    return ask(channel::Command::call, bean, method, argument, server()->timeout).substr(sizeof(wire::Number));
  }

  /// All that has been logged so far. Warnings and errors also go to the test's standard error.
  std::string log() const { return ask(channel::Command::read_log).substr(sizeof(wire::Number)); }

  /// Shuts the server down, as the destructor does, but throws Error if it crashes or has to abandon work.
  void stop() const {
    if (!server()->process.stop()) throw Error{"the server did not shut down cleanly; standard error says why"};
  }

  std::uint16_t port() const { return server()->port; }
  /// What is put before each path, such as "/shop". Empty if there are several web modules.
  const std::string& context_root() const { return server()->context_root; }
  /// The folder to give to `reeve status --domain`, and to the other verbs.
  const std::string& domain() const { return server()->domain; }

 private:
  static std::shared_ptr<detail::Server> start(Options settings) {
#ifdef REEVE_TEST_APPLICATION
    if (settings.applications.empty()) settings.applications = {REEVE_TEST_APPLICATION};
#endif
    auto started = std::make_shared<detail::Server>(settings.environment);
    started->timeout = settings.timeout;
    const std::string answer =
        started->process.ask(channel::Command::start, settings.applications, settings.config, settings.plan,
                             settings.database_url, settings.data_sources, settings.queues, settings.topics);
    wire::Reader fields{answer};
    started->port = fields.next<std::uint16_t>();
    for (std::string* field : {&started->context_root, &started->domain, &started->user_header, &started->groups_header,
                               &started->tenant_header}) {
      *field = fields.next<std::string>();
    }
    return started;
  }

  template <typename... Fields>
  std::string ask(channel::Command command, const Fields&... fields) const {
    return server()->process.ask(command, fields...);
  }
};

/// Calls `condition` until it is true, for work that goes on after a reply. Returns false if it is not so in time.
template <typename Condition>
[[nodiscard]] bool eventually(const Condition& condition, std::chrono::milliseconds wait = default_wait) {
  const auto deadline = std::chrono::steady_clock::now() + wait;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  }
  return true;
}

}  // namespace reeve::testing
