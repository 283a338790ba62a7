#include "tests/server/deployment/fixture.hpp"

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/cli/command.hpp"
#include "server/containers/beans/bean_lookup.hpp"
#include "server/deployment/lifecycle/run_and_wait.hpp"
#include "server/support/files.hpp"
#include "tests/server/threads/waiting.hpp"

namespace reeve::deployment {
namespace {

ConfigurationRef first_configuration(const DomainFolder& folder) {
  descriptors::Diagnostics diagnostics;
  return read_configuration(folder, domain_options(std::nullopt, true), diagnostics);
}

Outcome outcome_of(const std::function<void(descriptors::Diagnostics&)>& command) {
  descriptors::Diagnostics diagnostics;
  Outcome outcome;
  try {
    command(diagnostics);
  } catch (const std::exception& error) {
    outcome.error = error.what();
  }
  outcome.diagnostics = diagnostics.to_string();
  return outcome;
}

}  // namespace

void Events::reach(const std::string& event) {
  const Lock lock{mutex_};
  reached_.push_back(event);
  changed_.notify_all();
  const TimePoint deadline = threads::hang_guard();
  while (held_.contains(event) && changed_.wait(mutex_, deadline)) continue;
  EXPECT_FALSE(held_.contains(event)) << "the test has waited for '" << event << "', which it holds itself";
  if (failing_.contains(event)) throw std::runtime_error{"failing on purpose"};
}

void Events::hold(const std::string& event) {
  const Lock lock{mutex_};
  held_.insert(event);
}

void Events::fail(const std::string& event) {
  const Lock lock{mutex_};
  failing_.insert(event);
}

void Events::allow(const std::string& event) {
  const Lock lock{mutex_};
  held_.erase(event);
  failing_.erase(event);
  changed_.notify_all();
}

void Events::allow_all() {
  const Lock lock{mutex_};
  held_.clear();
  changed_.notify_all();
}

void Events::wait_for(const std::string& event) {
  const Lock lock{mutex_};
  const TimePoint deadline = threads::hang_guard();
  while (!descriptors::contains(reached_, event) && changed_.wait(mutex_, deadline)) continue;
  EXPECT_THAT(reached_, ::testing::Contains(event));
}

std::vector<std::string> Events::all() const {
  const Lock lock{mutex_};
  return reached_;
}

DomainFolder make_domain(const std::filesystem::path& root) {
  create_directories(root / "config");
  write_file_atomically(root / "config/config.xml", "<domain/>");
  return DomainFolder{root};
}

InProcessServer::InProcessServer()
    : folder_(make_domain(scratch_ / "domain")),
      configuration_(first_configuration(folder_)),
      runtime_(folder_, *configuration_, {REEVE_PROGRAM, std::string{cli::trial_verb}}, std::nullopt, [] {}) {
  runtime_.configure(*configuration_);
}

InProcessServer::~InProcessServer() {
  events_.allow_all();
  for (const Deployed& each : life_cycle_.table().all()) {
    if (each.running) stop_by_force(each.manifest.name);
  }
  life_cycle_.close();
  EXPECT_TRUE(threads::eventually([this] {
    const auto is_idle = [](const auto& thread) { return thread.state == threads::ThreadState::idle; };
    return loaded_versions().empty() && runtime_.mapped_libraries.entries().empty() &&
           std::ranges::all_of(runtime_.workers.snapshot(), is_idle);
  }));
}

DeployRequest InProcessServer::source(const std::string& name, const std::string& label) {
  const std::filesystem::path folder = scratch_ / name;
  create_directories(folder / "WEB-INF/lib");
  copy_file(REEVE_OBSERVED_LIBRARY, folder / "WEB-INF/lib/observed.so", std::filesystem::copy_options::skip_existing);
  const auto parameter = [](std::string_view key, const auto& value) {
    return fmt::format("<context-param><param-name>{}</param-name><param-value>{}</param-value></context-param>", key,
                       value);
  };
  const void* observer = static_cast<Observer*>(&events_);
  write_file_atomically(folder / "WEB-INF/web.xml",
                        "<web-app>" + parameter("observer", observer) + parameter("label", label) + "</web-app>");
  write_file_atomically(folder / "WEB-INF/weblogic.xml", R"(
    <weblogic-web-app><work-manager>
      <name>default</name><max-threads-constraint><name>one</name><count>1</count></max-threads-constraint>
    </work-manager></weblogic-web-app>)");
  return {.name = name, .source = folder};
}

Outcome InProcessServer::run(const std::function<void(Deployer&)>& command, const DeployOptions& options) {
  return outcome_of([&](descriptors::Diagnostics& diagnostics) {
    Deployer deployer{life_cycle_, options, diagnostics};
    command(deployer);
  });
}

std::future<Outcome> InProcessServer::run_in_background(std::function<void(Deployer&)> command,
                                                        const DeployOptions& options) {
  return std::async(std::launch::async,
                    [this, command = std::move(command), options] { return run(command, options); });
}

Outcome InProcessServer::deploy(const std::string& name, const std::string& label) {
  return run([&](Deployer& deployer) { deployer.deploy(source(name, label)); });
}

Outcome InProcessServer::redeploy(const std::string& name, const std::string& label, const DeployOptions& options) {
  return run([&](Deployer& deployer) { deployer.redeploy(source(name, label)); }, options);
}

Outcome InProcessServer::stop_by_force(const std::string& name) {
  return run([&](Deployer& deployer) { deployer.stop(name, true); });
}

Outcome InProcessServer::undeploy(const std::string& name) {
  return run([&](Deployer& deployer) { deployer.undeploy(name); });
}

Outcome InProcessServer::reload(const std::string& content) {
  write_file_atomically(folder_.config_file(), "<domain>" + content + "</domain>");
  return outcome_of([this](descriptors::Diagnostics& diagnostics) { reloader_.reload(false, diagnostics); });
}

std::string InProcessServer::app_deployment(const std::string& name, const std::string& label) {
  return fmt::format("<app-deployment><name>{}</name><source-path>{}</source-path></app-deployment>", name,
                     source(name, label).source.string());
}

std::string InProcessServer::call(const std::string& name) {
  std::string label;
  try {
    run_and_wait(thread_per_task(runtime_.workers, "client"), "calling " + name, [&] {
      const auto entry = containers::enter_bean(runtime_.beans, name + "/Service");
      label = entry.target->call_from_outside({"", "label", ""}, never).first;
    });
  } catch (const std::exception&) {
    return "refused";
  }
  return label;
}

std::future<std::string> InProcessServer::call_in_background(const std::string& name) {
  return std::async(std::launch::async, [this, name] { return call(name); });
}

std::string_view InProcessServer::state_of(const std::string& name) const {
  const std::optional<Deployed> deployed = life_cycle_.table().find(name);
  return deployed ? to_string(deployed->state()) : "none";
}

std::vector<int> InProcessServer::loaded_versions() const {
  const std::vector<VersionRef> versions = life_cycle_.table().versions();
  std::vector<int> numbers(versions.size());
  std::ranges::transform(versions, numbers.begin(), &Version::number);
  return numbers;
}

std::set<std::string> InProcessServer::stored_files(const std::string& name) const {
  std::set<std::string> names;
  std::error_code no_such_folder;
  for (const auto& entry : std::filesystem::directory_iterator{folder_.applications() / name, no_such_folder}) {
    names.insert(entry.path().filename());
  }
  return names;
}

}  // namespace reeve::deployment
