// Gives the system tests the SDK's tokens, passwords and migrations. An error of the SDK's is a 400 with its text.

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <reeve/reeve.hpp>

namespace {

using Action = std::function<std::string(const reeve::Request&)>;

/// "user|group,group,|tenant"
std::string describe_caller() {
  const reeve::Caller caller = reeve::current_caller().value_or(reeve::Caller{"-"});
  std::string text = caller.user + "|";
  for (const std::string& group : caller.groups) text += group + ",";
  return text + "|" + caller.tenant;
}

std::string issue(const reeve::Request& request) {
  std::optional<std::chrono::seconds> lifetime;
  if (request.parameter("seconds")) lifetime.emplace(request.parameter<int>("seconds"));
  return reeve::issue_token({request.parameter_or("user", ""), {"staff"}, "acme"}, lifetime);
}

/// Each parameter is a migration: its name is the number, and its value the SQL, in which KEY is a generated key.
std::string migrate(const reeve::Request& request) {
  const auto source = reeve::lookup<reeve::DataSource>("Db");
  std::vector<reeve::Migration> migrations;
  for (auto [number, sql] : request.parameters()) {
    if (const auto at = sql.find("KEY"); at != std::string::npos) sql.replace(at, 3, reeve::generated_key(source));
    migrations.push_back({std::stoi(number), sql});
  }
  reeve::migrate(source, request.path_parameter("schema"), migrations);
  return source.product();
}

}  // namespace

REEVE_MODULE(registry) {
  const auto add = [&registry](const std::string& path, const Action& action) {
    registry.get(path, [action](reeve::Request& request, reeve::Response& response) {
      try {
        response.write(action(request));
      } catch (const reeve::Error& error) {
        throw reeve::HttpError{400, error.what()};
      }
    });
  };
  add("/caller", [](const auto&) { return describe_caller(); });
  add("/caller/of-work",
      [](const auto&) { return reeve::lookup<reeve::WorkManager>("default").schedule(describe_caller).get(); });
  add("/issue", issue);
  add("/hash", [](const auto& request) { return reeve::hash_password(request.parameter_or("password", "")); });
  add("/matches", [](const auto& request) {
    return reeve::password_matches(request.parameter_or("password", ""), request.parameter_or("hash", "")) ? "yes"
                                                                                                           : "no";
  });
  add("/migrate/{schema}", migrate);
}
