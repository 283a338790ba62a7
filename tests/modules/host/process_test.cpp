#include "modules/host/process.hpp"

#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <reeve/operations.h>

#include "tests/modules/loader/library_fixture.hpp"

namespace reeve::host {
namespace {

enum Operation : std::uint32_t { echo, call_back, call_back_from_threads, print, crash, burn };

constexpr const char* module_code = R"(
  #include <pthread.h>
  #include <reeve/abi.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <time.h>
  static const reeve_host* server;
  static void* attach(const reeve_host* host) { server = host; return nullptr; }
  static void* call_server(void*) {
    server->call(server->context, 0, {}, {nullptr, [](void*, reeve_bytes) {}});
    return nullptr;
  }
  static void* burn(void*) {
    for (timespec used{}; used.tv_nsec < 50000000;) clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return nullptr;
  }
  static void on_threads(int count, void* (*body)(void*)) {
    pthread_t threads[50];
    for (int i = 0; i < count; ++i) pthread_create(&threads[i], nullptr, body, nullptr);
    for (int i = 0; i < count; ++i) pthread_join(threads[i], nullptr);
  }
  static uint32_t call(void*, uint32_t operation, reeve_bytes message, reeve_sink answer) {
    switch (operation) {
      case 0: answer.append(answer.state, message); break;
      case 1: return server->call(server->context, 0, message, answer);
      case 2: on_threads(50, call_server); break;
      case 3: fwrite(message.data, 1, message.size, stderr); break;
      case 4: abort();
      case 5: on_threads(1, burn); break;
    }
    return 0;
  }
  extern "C" const reeve_module* reeve_module_entry() {
    static const reeve_module module{REEVE_ABI_MAJOR, sizeof(reeve_module), attach, call};
    return &module;
  })";

}  // namespace

/// An owner that allows two callback threads and no large message.
class Processes : public loader::LibraryFixture, public ProcessOwner {
 protected:
  void SetUp() override {
    LibraryFixture::SetUp();
    process.emplace(std::vector<std::string>{REEVE_HOST_PROGRAM, std::string{protocol_argument}, std::string{run_verb},
                                             "shop", "0"},
                    *this);
    const auto serve = [this](std::uint32_t /*operation*/, std::string_view message, std::string& answer) {
      ++calls_served;
      answer = "served " + std::string{message};
      return std::uint32_t{REEVE_OK};
    };
    library = process->open(build(module_code), "shop.so", {serve, [] {}});
  }

  void TearDown() override {
    process.reset();
    LibraryFixture::TearDown();
  }

  Frame call(Operation operation, std::string_view message = {}) {
    return Process::RemoteCall{*process}.call({.library = library, .code = operation}, "Report", message);
  }

  void on_end(const ProcessExit& how) override { ended.set_value(how); }
  void on_output(OutputStream /*stream*/, std::string_view /*line*/) override { ++lines_printed; }
  void on_cpu_used(std::chrono::nanoseconds cpu) override {
    nanoseconds_burnt += cpu.count();
    nanoseconds_burnt.notify_all();
  }
  Permit reserve_callback_thread() override { return ++threads_asked_for <= 2 ? std::make_shared<int>() : nullptr; }
  Permit reserve_message_bytes(std::size_t /*bytes*/) override { return nullptr; }

  std::promise<ProcessExit> ended;
  std::atomic<int> calls_served{0};
  std::atomic<int> lines_printed{0};
  std::atomic<int> threads_asked_for{0};
  std::atomic<std::int64_t> nanoseconds_burnt{0};
  std::optional<Process> process;
  std::uint32_t library = 0;
};

TEST_F(Processes, CarryCallsInBothDirections) {
  EXPECT_EQ(call(echo, "hello").message, "hello");
  EXPECT_EQ(call(call_back, "hello").message, "served hello");
}

TEST_F(Processes, LetManyOwnThreadsShareFewCallbackThreads) {
  EXPECT_EQ(call(call_back_from_threads).head.code, REEVE_OK);
  EXPECT_EQ(calls_served, 50);
}

TEST_F(Processes, DropALargeMessageWithoutAPermitAndGoOn) {
  const std::string large(IpcChannel::large_message + 1, 'x');
  EXPECT_EQ(call(echo, large).head.code, REEVE_FAILED);
  EXPECT_EQ(call(call_back, large).head.code, REEVE_REJECTED);
  EXPECT_EQ(calls_served, 0);
  EXPECT_EQ(call(echo, large.substr(1)).message.size(), IpcChannel::large_message);
}

TEST_F(Processes, ReportACrashWithTheLastLinesBeforeTheCallFails) {
  call(print, "first\n\n" + std::string(30 * ProcessOutput::longest_line, 'x') + "\nunfinished");
  EXPECT_THROW(call(crash), ProcessGone);
  std::future<ProcessExit> report = ended.get_future();
  ASSERT_EQ(report.wait_for(std::chrono::seconds{0}), std::future_status::ready);
  const ProcessExit how = report.get();
  ASSERT_TRUE(how.crash);
  EXPECT_EQ(how.crash->signal, SIGABRT);
  EXPECT_EQ(how.crash->component, "Report");
  EXPECT_EQ(how.last_lines.size(), ProcessOutput::lines_kept);
  EXPECT_EQ(how.last_lines.back(), "unfinished");
  EXPECT_EQ(lines_printed, 32);
}

TEST_F(Processes, ReportTheCpuTimeOfTheApplicationsOwnThreads) {
  call(burn);
  for (std::int64_t seen = 0; seen < 45'000'000; seen = nanoseconds_burnt) nanoseconds_burnt.wait(seen);
  EXPECT_LT(nanoseconds_burnt, 100'000'000);
}

}  // namespace reeve::host
