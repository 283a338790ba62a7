#include "server/admin/api/application_calls.hpp"

#include <utility>

#include <boost/algorithm/string/erase.hpp>

#include "server/admin/reports/status_fields.hpp"

namespace reeve::admin {
namespace {

using deployment::Deployer;

deployment::Progress progress_for(const ApiCall& call) {
  if (!call.fields().flag("progress")) return {};
  constexpr std::chrono::milliseconds interval{100};
  return [&call, interval, next = TimePoint{}](std::uint64_t files, std::uint64_t bytes) mutable {
    if (Clock::now() < next) return;
    next = Clock::now() + interval;
    call.report_progress({{"files", files}, {"bytes", bytes}});
  };
}

}  // namespace

ApplicationCalls::ApplicationCalls(deployment::LifeCycle& life_cycle, const containers::StateCaches& caches,
                                   Uploads uploads, json::object listener)
    : life_cycle_(life_cycle),
      reporter_(life_cycle.table(), caches),
      uploads_(std::move(uploads)),
      listener_(std::move(listener)) {}

json::object ApplicationCalls::list(const ApiCall& /*call*/) const {
  const auto to_json = [](const ApplicationStatus& application) { return json_of(application, application_fields); };
  return {{"applications", array_of(reporter_.all(), to_json)}};
}

json::object ApplicationCalls::upload(const ApiCall& call) const {
  const RequestFields fields = call.fields();
  if (fields.flag("discard")) {
    uploads_.discard(fields.text("upload"));
    return {};
  }
  const std::string id = fields.has("upload") ? fields.text("upload") : uploads_.begin(fields.text("file"));
  uploads_.append(id, fields.text("data"));
  return {{"upload", id}};
}

json::object ApplicationCalls::deploy(const ApiCall& call) const { return deploy_with(&Deployer::deploy, call); }

json::object ApplicationCalls::redeploy(const ApiCall& call) const { return deploy_with(&Deployer::redeploy, call); }

json::object ApplicationCalls::roll_back(const ApiCall& call) const {
  const std::string name = call.fields().text("name");
  deployer_for(call).roll_back(name);
  log_current_version(name);
  return report_on(name);
}

json::object ApplicationCalls::undeploy(const ApiCall& call) const {
  const std::string name = call.fields().text("name");
  deployer_for(call).undeploy(name);
  return report_on(name);
}

json::object ApplicationCalls::start(const ApiCall& call) const {
  const std::string name = call.fields().text("name");
  deployer_for(call).start(name);
  return report_on(name);
}

json::object ApplicationCalls::stop(const ApiCall& call) const {
  const std::string name = call.fields().text("name");
  deployer_for(call).stop(name, call.fields().flag("force"));
  return report_on(name);
}

Deployer ApplicationCalls::deployer_for(const ApiCall& call) const {
  const RequestFields fields = call.fields();
  deployment::DeployOptions options{.strict = fields.flag("strict")};
  options.start = fields.seconds("start_timeout").value_or(options.start);
  options.drain = fields.seconds("timeout").value_or(options.drain);
  options.expected_version = fields.positive_number("expect_version");
  return {life_cycle_, options, call.diagnostics};
}

json::object ApplicationCalls::deploy_with(DeployVerb verb, const ApiCall& call) const {
  if (!call.fields().has("upload")) return deploy_from(call.fields().text("path"), verb, call);

  const std::string id = call.fields().text("upload");
  const std::filesystem::path file = uploads_.file_of(id);
  json::object reply = attempt([&](descriptors::Diagnostics& diagnostics) {
    return deploy_from(file, verb, {call.request, diagnostics, call.report_progress, call.port});
  });
  uploads_.discard(id);
  // The sender knows the file by its name, and not by the folder in which the server kept it.
  for (const char* key : {"error", "report"}) {
    if (!reply.contains(key)) continue;
    reply[key] = boost::algorithm::erase_all_copy(RequestFields{reply}.text(key), file.parent_path().string() + "/");
  }
  return reply;
}

json::object ApplicationCalls::deploy_from(const std::filesystem::path& source, DeployVerb verb,
                                           const ApiCall& call) const {
  const RequestFields fields = call.fields();
  deployment::DeployRequest request{
      .source = source, .start = !fields.flag("no_start"), .progress = progress_for(call)};
  request.name = fields.has("name") ? fields.text("name") : deployment::default_application_name(request.source);
  if (fields.has("plan")) request.plan = fields.text("plan");
  if (fields.has("isolate")) request.isolate = fields.flag("isolate");
  (deployer_for(call).*verb)(request);
  log_current_version(request.name);
  json::object reply = report_on(request.name);
  reply.insert(listener_.begin(), listener_.end());
  return reply;
}

void ApplicationCalls::log_current_version(const std::string& name) const {
  const auto application = life_cycle_.table().find(name);
  if (!application || !application->manifest.current) return;
  const deployment::StoredVersion& current = *application->manifest.current;
  life_cycle_.log().info("{} is now at version {}, from {}", name, current.number, source_file_name(current));
}

json::object ApplicationCalls::report_on(const std::string& name) const {
  if (const auto application = reporter_.find(name)) return json_of(*application, application_fields);
  return {{"name", name}, {"state", to_string(deployment::ApplicationState::undeployed)}};
}

}  // namespace reeve::admin
