// Uses its process as an ordinary program would: it starts threads and programs, calls select() and prints.

#include <fcntl.h>
#include <sys/select.h>

#include <atomic>
#include <cstdio>
#include <iostream>
#include <thread>
#include <vector>

#include "tests/system/modules/latch.hpp"

namespace {

std::string parameter(reeve::Request& request, std::string_view name) {
  return std::string{request.parameter(name).value_or("")};
}

void run_program(reeve::Request& request, reeve::Response& response) {
  FILE* program = ::popen(parameter(request, "command").c_str(), "r");
  for (int byte = 0; (byte = std::fgetc(program)) != EOF;) response.write(std::string(1, static_cast<char>(byte)));
  response.write("status " + std::to_string(::pclose(program)));
}

void select_on_new_file(reeve::Request& /*request*/, reeve::Response& response) {
  const int file = ::open("/dev/null", O_RDONLY | O_CLOEXEC);
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(file, &readable);
  response.write(std::to_string(::select(file + 1, &readable, nullptr, nullptr, nullptr)) + " " + std::to_string(file));
  ::close(file);
}

std::string use_the_sdk() {
  reeve::logger().info("from its own thread");
  std::string text = reeve::application_name();
  text += reeve::lookup<reeve::WorkManager>("default").schedule([] { return std::string{" work"}; }).get();
  text += reeve::lookup<reeve::Bean>("Echo").call("echo", " bean");
  text += reeve::lookup<reeve::DataSource>("Db").lease().execute("SELECT ' row'")[0][0].as_string();
  reeve::lookup<reeve::Queue>("Out").send("message");
  reeve::lookup<reeve::TimerManager>("default").schedule(std::chrono::seconds{0}, [] { tell("timer"); });
  return text;
}

/// Each thread stays in a call to the server until the test lets the bean go.
void call_from_threads(reeve::Request& request, reeve::Response& response) {
  std::atomic<int> answered{0};
  {
    std::vector<std::jthread> threads(std::stoul(parameter(request, "count")));
    for (std::jthread& thread : threads) {
      thread = std::jthread{[&] { answered += reeve::lookup<reeve::Bean>("Echo").call("hold") == "held" ? 1 : 0; }};
    }
  }
  response.write(std::to_string(answered));
}

[[gnu::noinline]] void wait_in_the_handler() { hold_at_latch("handler"); }

}  // namespace

REEVE_MODULE(registry) {
  registry.on_start([] {
    if (setting("start").empty()) return;
    std::cerr << "cannot find the licence" << std::endl;
    if (setting("start") == "exit") ::_exit(3);
    throw std::runtime_error{"no licence"};
  });
  registry.bean("Echo").method("echo", [](std::string_view text) { return std::string{text}; }).method("hold", [] {
    hold_at_latch("bean");
    return "held";
  });
  registry.servlet("run", run_program);
  registry.servlet("select", select_on_new_file);
  registry.servlet("threads", call_from_threads);
  registry.servlet("hold", [](reeve::Request&, reeve::Response&) { wait_in_the_handler(); });
  registry.servlet("print", [](reeve::Request&, reeve::Response&) {
    std::printf("to standard output\n");
    std::cerr << "to standard error\n";
  });
  registry.servlet("sdk", [](reeve::Request&, reeve::Response& response) {
    std::string text;
    std::thread{[&] { text = use_the_sdk(); }}.join();
    response.write(text);
  });
}
