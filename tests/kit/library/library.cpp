// A lending library that uses a little of everything, for the tests of the test kit.

#include <chrono>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include <reeve/reeve.hpp>

namespace {

using reeve::Request;
using reeve::Response;

reeve::Lease database() { return reeve::lookup<reeve::DataSource>("jdbc/orders").lease(); }

std::string describe_caller() {
  const auto caller = reeve::current_caller();
  if (!caller) return "nobody";
  std::string text = caller->user;
  for (const std::string& group : caller->groups) text += " in " + group;
  return caller->tenant.empty() ? text : text + " of " + caller->tenant;
}

void register_pages(reeve::Registry& registry) {
  registry.servlet("Echo", "/echo", [](Request& request, Response& response) {
    response.set_header("X-Method", request.method());
    response.write(std::string{request.header("X-Note").value_or("")} + request.parameter_or("q", "") + "|");
    response.write(request.body());
  });
  registry.get("/stream", [](Request&, Response& response) {
    response.write("one\r\n");
    response.flush();
    response.write("two");
  });
  registry.get("/moved", [](Request& request, Response& response) {
    response.set_status(303);
    response.set_header("Location", std::string{request.context_path()} + "/echo?q=here");
  });
  registry.post("/covers", [](Request& request, Response& response) {
    const reeve::Part& cover = request.part("cover");
    response.write(request.parameter_or("title", "") + ": " + cover.filename() + ", " + cover.body());
  });
  registry.get("/basket", [](Request& request, Response& response) {
    const std::string books = request.session().get("books").value_or("") + request.parameter_or("book", "");
    request.session().set("books", books);
    response.write(books);
  });
  registry.post("/leave", [](Request& request, Response&) { request.session().invalidate(); });
  registry.get("/staff", [](Request&, Response& response) {
    response.write(reeve::lookup<reeve::WorkManager>("default").schedule(describe_caller).get());
  });
}

void register_guards(reeve::Registry& registry) {
  registry.filter("Quiet", "/*", [](Request& request, Response& response, const reeve::Next& next) {
    response.set_header("X-Sign", "quiet, please");
    if (request.header("X-Volume") == "loud") {
      response.set_status(403);
    } else {
      next();
    }
  });
  registry.authenticator([](const Request& head) -> std::optional<reeve::Caller> {
    if (head.header("Authorization") != "Card 7") return std::nullopt;
    return reeve::Caller{"cleo", {"librarians"}};
  });
}

void register_resources(reeve::Registry& registry) {
  registry.get("/books/{id}", [](Request& request, Response& response) {
    const reeve::Rows found = database().execute("SELECT title FROM books WHERE id = ?", request.path_parameter("id"));
    response.write(found[0][0].as_string());
  });
  registry.get("/loans", [](Request&, Response& response) {
    const auto source = reeve::lookup<reeve::DataSource>("jdbc/loans");
    response.write(source.lease().execute("SELECT count(*) FROM loans")[0][0].as_string());
  });
  registry.post("/announce", [](Request& request, Response&) {
    reeve::lookup<reeve::Queue>(request.parameter_or("to", "")).send(request.body(), {{"from", "library"}});
  });
  registry.post("/later", [](Request&, Response&) {
    reeve::lookup<reeve::WorkManager>("default").schedule([] { reeve::logger().info("the shelves are dusted"); });
  });
  registry.message_driven("Shelver", [](const reeve::Message& book) {
    database().execute("INSERT INTO books (title, shelf) VALUES (?, ?)", book.body(), book.property("shelf"));
  });
  registry.bean("Fines").method("for", [](std::string_view days) { return std::string{days} + "0 cents"; });
}

void register_faults(reeve::Registry& registry) {
  registry.get("/crash", [](Request&, Response&) { std::abort(); });
  registry.get("/hang", [](Request& request, Response&) {
    while (!request.cancelled()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  });
}

}  // namespace

REEVE_MODULE(registry) {
  register_pages(registry);
  register_guards(registry);
  register_resources(registry);
  register_faults(registry);
  registry.on_start([] {
    if (reeve::context_parameter("opening") == "closed") throw std::runtime_error{"the library is closed"};
    database().execute("CREATE TABLE books (id INTEGER PRIMARY KEY, title TEXT NOT NULL UNIQUE, shelf TEXT)");
  });
  registry.on_stop([] {
    if (reeve::context_parameter("opening") == "for ever") std::abort();
  });
}
