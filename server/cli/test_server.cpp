#include "server/cli/test_server.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <string>
#include <vector>

#include <reeve/testing/channel.hpp>

#include "server/cli/output.hpp"
#include "server/cli/serving.hpp"
#include "server/cli/standalone.hpp"
#include "server/cli/temporary_folder.hpp"
#include "server/daemon/supervisor.hpp"
#include "server/daemon/test_channel.hpp"
#include "server/support/errors.hpp"
#include "server/support/random.hpp"

namespace reeve::cli {
namespace {

namespace channel = testing::channel;

/// The fields of the test's `start` command.
struct TestOptions {
  explicit TestOptions(wire::Reader fields) {
    if (fields.next<channel::Command>() != channel::Command::start) throw std::runtime_error{"a test must start first"};
    using Texts = std::vector<std::string>;
    std::tie(applications, config, plan, database_url, data_sources, queues, topics) =
        fields.read<Texts, std::string, std::string, std::string, Texts, Texts, Texts>();
    if (applications.empty()) {
      throw std::runtime_error{"give the App an application's path, or build the test with reeve_add_test()"};
    }
  }

  std::vector<std::string> applications;
  std::string config;
  std::string plan;
  std::string database_url;
  std::vector<std::string> data_sources;
  std::vector<std::string> queues;
  std::vector<std::string> topics;
};

/// Whatever the configuration says, servers of different tests must not want the same port or file.
void confine_to_test(descriptors::Server& server) {
  server.listen_address = "127.0.0.1";
  server.listen_port = 0;
  server.ssl.reset();
  server.administration = {};
  server.web.access_log.reset();
  server.graceful_shutdown_timeout = std::chrono::seconds{4};
}

/// The test acts as a caller in the way that a trusted proxy does. Headers that the configuration does not name get
/// names that no application uses, and that no other program on the machine can guess.
void trust_test(descriptors::WebServer& web, const std::string& header_prefix) {
  if (!web.trusted_proxy) {
    web.trusted_proxy = {.address_header = header_prefix + "Address", .scheme_header = header_prefix + "Scheme"};
  }
  descriptors::TrustedProxy& proxy = *web.trusted_proxy;
  proxy.addresses.emplace_back("127.0.0.1");
  if (proxy.user_header.empty()) proxy.user_header = header_prefix + "User";
  if (proxy.groups_header.empty()) proxy.groups_header = header_prefix + "Groups";
  if (proxy.tenant_header.empty()) proxy.tenant_header = header_prefix + "Tenant";
}

/// Every line goes to a file for App::log(), and warnings to the test's standard error too. The levels stay as they
/// are.
void log_for_test(descriptors::Logging& logging) {
  logging.handlers = {{.name = "FILE", .kind = descriptors::LogHandlerKind::file, .file = daemon::test_log_file},
                      {.name = "CONSOLE", .level = descriptors::LogLevel::warn, .standard_error = true}};
  logging.root.location = descriptors::Location{"the test kit"};
  logging.root.handlers = {{"FILE", {}}, {"CONSOLE", {}}};
  for (descriptors::LogCategory& logger : logging.loggers) {
    logger.handlers.clear();
    logger.use_parent_handlers = true;
  }
}

/// A name that the domain has already is left as it is.
void add_test_resources(descriptors::Domain& domain, const TestOptions& options) {
  for (const std::string& name : options.data_sources) {
    if (domain.data_sources.by_any_name(name) != nullptr) continue;
    domain.data_sources.push_back({.name = name, .url = options.database_url, .initial_capacity = 0});
  }
  const auto add_destinations = [&domain](const std::vector<std::string>& names, descriptors::DestinationKind kind) {
    for (const std::string& name : names) {
      if (domain.destinations.by_any_name(name) == nullptr) domain.destinations.push_back({.name = name, .kind = kind});
    }
  };
  add_destinations(options.queues, descriptors::DestinationKind::queue);
  add_destinations(options.topics, descriptors::DestinationKind::topic);
}

deployment::Overrides test_overrides(const TestOptions& options) {
  return [options, header_prefix = "X-Test-" + random_hex(8) + "-"](descriptors::Domain& domain,
                                                                    const std::string& /*config_text*/) {
    confine_to_test(domain.server);
    domain.cluster.reset();  // a member would take the messages and remote work of the real servers
    trust_test(domain.server.web, header_prefix);
    log_for_test(domain.logging ? *domain.logging : domain.logging.emplace());
    add_test_resources(domain, options);
    if (options.plan.empty()) return;
    const std::size_t first = domain.app_deployments.size() - options.applications.size();
    domain.app_deployments[first].plan_path = std::filesystem::absolute(options.plan);
  };
}

[[noreturn]] void start_test_server(const TestOptions& test, descriptors::Diagnostics& diagnostics) {
  const TemporaryFolder state{TemporaryFolder::Preferred::memory};
  const deployment::DomainFolder folder =
      open_standalone({.root = state.path(),
                       .applications = test.applications,
                       .config = test.config.empty() ? std::nullopt : std::optional{test.config},
                       .database_url = test.database_url,
                       .overrides = test_overrides(test)});
  PreparedServer prepared = prepare_server(folder, std::nullopt, {}, diagnostics);
  print(stderr, diagnostics.to_string(descriptors::Severity::warning));

  daemon::DaemonOptions options;
  options.trial_command = trial_command();
  options.needs_every_application = true;
  options.test_channel = channel::server_fd;
  options.before_exit = [&state] { state.remove(); };
  const daemon::DaemonListener on_event = [](const daemon::DaemonEvent& event) {
    if (event.kind != daemon::DaemonEvent::failed) return;
    // It is printed too, since a test that is ending asks no more.
    print(stderr, "reeve: " + event.failure + "\n");
    daemon::report_to_test(channel::server_fd, event.failure);
  };
  daemon::supervise(folder, prepared.configuration, std::move(prepared.listeners), options, on_event);
}

}  // namespace

int serve_test() {
  // The server keeps none of the test's files open, and the programs that it starts do not get the socket.
  ::closefrom(channel::server_fd + 1);
  ::fcntl(channel::server_fd, F_SETFD, FD_CLOEXEC);
  daemon::block_operator_signals();
  const std::optional<std::string> frame = channel::receive_frame(channel::server_fd);
  if (!frame) {
    print(stderr, "reeve: this verb is for <reeve/testing.hpp>; 'reeve run' serves an application\n");
    return bad_usage;
  }
  descriptors::Diagnostics diagnostics;
  try {
    start_test_server(TestOptions{wire::Reader{*frame}}, diagnostics);
  } catch (const std::exception& error) {
    daemon::report_to_test(channel::server_fd, diagnostics.to_string(descriptors::Severity::error) + text_of(error));
  }
  return refused;
}

}  // namespace reeve::cli
