// A lending library that uses a little of everything, for the tests of the test kit.

#include <chrono>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>

#include <reeve/reeve.hpp>

namespace {

using reeve::Request;
using reeve::Response;

reeve::Lease database() { return reeve::lookup<reeve::DataSource>("jdbc/orders").lease(); }

std::string text_of(Request& request, std::string_view parameter) {
  return std::string{request.parameter(parameter).value_or("")};
}

std::string describe_caller() {
  const auto caller = reeve::current_caller();
  if (!caller) return "nobody";
  std::string text = caller->user;
  for (const std::string& group : caller->groups) text += " in " + group;
  return text;
}

void register_pages(reeve::Registry& registry) {
  registry.servlet("Echo", "/echo", [](Request& request, Response& response) {
    response.set_header("X-Method", request.method());
    response.write(std::string{request.header("X-Note").value_or("")} + text_of(request, "q") + "|");
    response.write(request.body());
  });
  registry.servlet("Stream", "/stream", [](Request&, Response& response) {
    response.write("one\r\n");
    response.flush();
    response.write("two");
  });
  registry.servlet("Moved", "/moved", [](Request& request, Response& response) {
    response.set_status(303);
    response.set_header("Location", std::string{request.context_path()} + "/echo?q=here");
  });
  registry.servlet("Basket", "/basket", [](Request& request, Response& response) {
    const std::string books = request.session().get("books").value_or("") + text_of(request, "book");
    request.session().set("books", books);
    response.write(books);
  });
  registry.servlet("Leave", "/leave", [](Request& request, Response&) { request.session().invalidate(); });
  registry.servlet("Staff", "/staff", [](Request&, Response& response) {
    response.write(reeve::lookup<reeve::WorkManager>("default").schedule(describe_caller).get());
  });
}

void register_resources(reeve::Registry& registry) {
  registry.servlet("Book", "/book", [](Request& request, Response& response) {
    response.write(
        database().execute("SELECT title FROM books WHERE id = ?", text_of(request, "id"))[0][0].as_string());
  });
  registry.servlet("Count", "/count", [](Request& request, Response& response) {
    const auto source = reeve::lookup<reeve::DataSource>(text_of(request, "source"));
    response.write(source.lease().execute("SELECT count(*) FROM loans")[0][0].as_string());
  });
  registry.servlet("Announce", "/announce", [](Request& request, Response&) {
    reeve::lookup<reeve::Queue>(text_of(request, "to")).send(request.body(), {{"from", "library"}});
  });
  registry.servlet("Later", "/later", [](Request&, Response&) {
    reeve::lookup<reeve::WorkManager>("default").schedule([] { reeve::logger().info("the shelves are dusted"); });
  });
  registry.message_driven("Shelver", [](const reeve::Message& book) {
    database().execute("INSERT INTO books (title, shelf) VALUES (?, ?)", book.body(), book.property("shelf"));
  });
  registry.bean("Fines").method("for", [](std::string_view days) { return std::string{days} + "0 cents"; });
}

void register_faults(reeve::Registry& registry) {
  registry.servlet("Crash", "/crash", [](Request&, Response&) { std::abort(); });
  registry.servlet("Hang", "/hang", [](Request& request, Response&) {
    while (!request.cancelled()) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  });
}

}  // namespace

REEVE_MODULE(registry) {
  register_pages(registry);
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
