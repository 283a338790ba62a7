// A module of routes, filters and an authenticator. Its context parameters say which of the optional ones it registers.
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include <reeve/reeve.hpp>

#include "tests/system/modules/latch.hpp"

namespace {

using reeve::Request;
using reeve::Response;

std::string query(const Request& request, std::string_view name) { return request.parameter_or(name, ""); }

std::string describe_caller() {
  const auto caller = reeve::current_caller();
  if (!caller) return "anonymous";
  return caller->user + "/" + (caller->groups.empty() ? "" : caller->groups.front()) + "/" + caller->tenant;
}

/// Replies with its own name, and with the values of these path parameters.
auto echoing(std::vector<std::string> names = {}) {
  return [names = std::move(names)](Request& request, Response& response) {
    response.write(request.servlet_name());
    for (const std::string& name : names) response.write(" " + name + "=" + request.path_parameter<std::string>(name));
  };
}

/// Replies with the number of bytes and their sum.
void sum_body(Request& request, Response& response) {
  if (request.header("X-Hold")) hold_at_latch("upload");
  std::vector<char> buffer(100'000);
  std::uint64_t count = 0;
  std::uint64_t sum = 0;
  while (const std::size_t size = request.read(buffer)) {
    count += size;
    for (std::size_t at = 0; at < size; at += 997) sum += static_cast<unsigned char>(buffer[at]);
  }
  response.write(std::to_string(count) + " " + std::to_string(sum));
}

void describe_form(Request& request, Response& response) {
  for (const auto& [name, value] : request.parameters()) response.write("field " + name + "=" + value + "\n");
  for (const reeve::Part& part : request.parts()) {
    response.write("file " + part.name() + "|" + part.filename() + "|" + part.content_type() + "|" +
                   std::to_string(part.size()) + "\n");
    if (const std::string folder = setting("folder"); !folder.empty()) part.save_to(folder + "/" + part.name());
  }
}

void send_file(Request& request, Response& response) {
  const std::string path = query(request, "path");
  if (request.parameter("type")) response.set_content_type(query(request, "type"));
  response.send_file(path);
  if (request.parameter("remove")) ::unlink(path.c_str());
  if (request.parameter("fail")) throw reeve::HttpError{403};
}

void register_routes(reeve::Registry& registry) {
  registry.get("/documents/{id}", echoing({"id"}));
  registry.put("/documents/{id}", echoing({"id"}));
  registry.del("/documents/{id}", echoing({"id"}));
  registry.patch("/documents/{id}/pages/{page}", echoing({"id", "page"}));
  registry.get("/documents/new", echoing());
  registry.post("/documents", echoing());
  registry.get("/tree/*", echoing({"*"}));
  registry.get("/typed/{number}", [](Request& request, Response& response) {
    response.write(std::to_string(request.path_parameter<int>("number") + request.parameter<int>("plus") +
                                  request.parameter_or<int>("more", 0)));
  });
  registry.get("/teapot", [](Request& request, Response& response) {
    response.set_header("X-Kept", "yes");
    response.write("lost");
    throw reeve::HttpError{418, query(request, "text"), "application/problem+json"};
  });
  registry.get("/throw", [](Request&, Response&) { throw std::runtime_error{"out of tea"}; });
  registry.get("/abort", [](Request&, Response&) { std::abort(); });
  registry.get("/hold", [](Request&, Response&) { hold_at_latch("route"); }).dispatch_policy("reads");
  registry.get("/manager", [](Request&, Response& response) { response.write(reeve::current_work_manager()); })
      .dispatch_policy("reads");
  registry.get("/caller", [](Request&, Response& response) {
    response.write(describe_caller() + " " +
                   reeve::lookup<reeve::WorkManager>("default").schedule(describe_caller).get());
  });
  registry.get("/trail",
               [](Request& request, Response& response) { response.write(request.attribute("trail").value_or("")); });
  registry.get("/flush", [](Request& request, Response& response) {
    response.write("first ");
    response.flush();
    if (request.parameter("throw")) throw std::runtime_error{"out of words"};
    response.write("second");
  });
  registry.get("/text", [](Request& request, Response& response) {
    response.set_content_type(request.parameter_or("type", "application/json"));
    response.write(std::string(request.parameter<std::size_t>("size"), 'x'));
  });
  registry.put("/files/{id}", sum_body).max_body(std::uint64_t{1} << 31U);
  registry.put("/small", sum_body).max_body(10);
  registry.put("/whole", [](Request& request, Response& response) { response.write(request.body()); });
  registry.post("/form", describe_form).max_body(std::uint64_t{1} << 26U);
  registry.get("/send", send_file);
  if (const std::string path = setting("route"); !path.empty()) registry.get(path, echoing());
}

/// Adds its name to the attribute `trail` on the way in, and to the header X-Trail on the way out. The header `X-Do`
/// says what else a filter is to do, as in "Outer answer".
void trace(Request& request, Response& response, const reeve::Next& next) {
  const std::string name{request.servlet_name()};
  const auto is_told = [&](std::string_view verb) { return request.header("X-Do") == name + " " + std::string{verb}; };
  request.set_attribute("trail", std::string{request.attribute("trail").value_or("")} + name + ">");
  response.set_header("X-Before-" + name, request.init_parameter("word").value_or("yes"));
  if (is_told("answer")) return response.write("from " + name);
  if (is_told("refuse")) throw reeve::HttpError{403, "refused by " + name};
  if (is_told("throw")) throw std::runtime_error{"out of filters"};
  if (is_told("read")) response.set_header("X-Body", request.body().substr(request.body_size() - 3));
  try {
    next();
  } catch (const reeve::Error& error) {
    if (!is_told("catch")) throw;
    response.set_status(502);
    return response.write(std::string{"caught "} + error.what());
  }
  response.set_header("X-Trail", std::string{response.header("X-Trail").value_or("")} + "<" + name);
  if (is_told("rewrite")) response.set_body("[" + response.body() + "]" + std::to_string(response.status()));
  if (is_told("repeat")) next();
}

/// The header X-Key holds the user, or one of a few orders.
std::optional<reeve::Caller> check_key(const Request& head) {
  const std::string key{head.header("X-Key").value_or("")};
  if (key.empty()) return std::nullopt;
  if (key == "wrong") throw reeve::HttpError{401, "that key is wrong"};
  if (key == "throw") throw std::runtime_error{"out of keys"};
  if (key == "abort") std::abort();
  if (key == "hold") hold_at_latch("authenticator");
  return reeve::Caller{key + setting("suffix"), {"staff"}, "acme"};
}

}  // namespace

REEVE_MODULE(registry) {
  if (setting("routes") != "none") register_routes(registry);
  if (const std::string pattern = setting("filter"); !pattern.empty()) registry.filter("Code", pattern, trace);
  if (const std::string pattern = setting("later"); !pattern.empty()) registry.filter("Later", pattern, trace);
  if (!setting("traces").empty()) registry.filter("Trace", trace);
  if (!setting("authenticator").empty()) registry.authenticator(check_key);
}
