#include "modules/host_program/host_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

#include "modules/base/mutex.hpp"
#include "modules/base/stack_capture.hpp"
#include "modules/host/control.hpp"
#include "modules/host/crash.hpp"
#include "modules/host_program/cpu_meter.hpp"
#include "modules/host_program/memory_limit.hpp"
#include "modules/host_program/spare_channels.hpp"
#include "modules/loader/child_process.hpp"
#include "modules/loader/load_error.hpp"
#include "modules/loader/mapping.hpp"

namespace reeve::host {
namespace {

constexpr int control_socket = loader::report_fd;
constexpr std::chrono::milliseconds cpu_report_interval{100};

/// The channel of the call that this thread is in, which nested calls must use too.
thread_local IpcChannel* own_channel = nullptr;
/// Those of the innermost call that this thread is in.
thread_local std::string_view known_answers;

std::optional<wire::Text> known_answer_to(std::uint32_t operation) {
  for (wire::Reader answers{known_answers}; !answers.at_end();) {
    if (const auto [known, answer] = answers.read<std::uint32_t, wire::Text>(); known == operation) return answer;
  }
  return std::nullopt;
}

/// Kills this process and its process group, which holds every program that the application has started.
[[noreturn]] void end_with_the_server() {
  ::kill(-::getpid(), SIGKILL);
  ::_exit(EXIT_FAILURE);
}

/// select() works only with descriptors below FD_SETSIZE. However many channels there are, most of those stay free.
std::unique_ptr<IpcChannel> channel_on(UniqueFd socket) {
  if (socket.get() >= FD_SETSIZE / 8) {
    if (UniqueFd higher{::fcntl(socket.get(), F_DUPFD_CLOEXEC, FD_SETSIZE)}) socket = std::move(higher);
  }
  const ControlMessage memory = receive_control(socket.get()).value_or(ControlMessage{});
  return std::make_unique<IpcChannel>(socket.release(), nullptr, Mailbox{memory.attached, Mailbox::End::application});
}

/// Collects a module's answer. Unlike wire::sink_into(), it survives the memory limit.
struct AnswerSink {
  static void append(void* state, reeve_bytes piece) noexcept {
    auto& self = *static_cast<AnswerSink*>(state);
    try {
      self.answer.append(wire::text_of(piece));
    } catch (const std::bad_alloc&) {
      self.is_incomplete = true;
    }
  }

  std::string& answer;
  bool is_incomplete = false;
};

class HostProgram {
 public:
  explicit HostProgram(std::uint64_t memory_limit) : memory_(memory_limit) { memory_.count_threads(0); }

  [[noreturn]] void run() {
    const CpuMeter::HostThread main_thread{cpu_};
    auto report_at = std::chrono::steady_clock::now();
    for (;;) {
      pollfd control{control_socket, POLLIN};
      if (::poll(&control, 1, static_cast<int>(cpu_report_interval.count())) > 0) read_control();
      if (const auto now = std::chrono::steady_clock::now(); now >= report_at) {
        report_at = now + cpu_report_interval;
        const std::chrono::nanoseconds cpu = cpu_.take_unreported();
        if (cpu.count() > 0) try_send_control(control_socket, Control::cpu_used, wire::pack(cpu));
        spare_channels_.close_unused();
      }
    }
  }

 private:
  struct OpenLibrary {
    HostProgram* host = nullptr;
    std::uint32_t number = 0;
    reeve_host table{};
    const reeve_module* module = nullptr;
    void* attachment = nullptr;
  };

  void read_control() {
    std::optional<ControlMessage> message = receive_control(control_socket);
    if (!message) end_with_the_server();
    if (message->bytes.empty()) return;
    switch (message->kind()) {
      case Control::channel_for_calls: start_peer(channel_on(std::move(message->attached))); break;
      case Control::channel_for_thread:
        if (message->attached) spare_channels_.add(channel_on(std::move(message->attached)));
        break;
      case Control::stack:
        send_control(control_socket, Control::stack,
                     wire::pack(capture_stack(wire::Reader{message->fields()}.next<pid_t>())));
        break;
      case Control::finish:
        if (!start_thread([this] { finish(); })) end_with_the_server();
        break;
      case Control::mailbox:
      case Control::cpu_used: end_with_the_server();
    }
  }

  /// Returns false if the system has no thread or memory left.
  bool start_thread(std::function<void()> body) {
    count_threads(+1);
    try {
      std::thread{[this, body = std::move(body)] {
        body();
        count_threads(-1);
      }}.detach();
      return true;
    } catch (const std::exception&) {
      count_threads(-1);
      return false;
    }
  }

  void count_threads(int change) {
    memory_.count_threads(change);
    const Lock lock{mutex_};
    threads_ += change;
    changed_.notify_all();
  }

  /// Runs on a new thread, so that the main thread can still receive a channel for static destructors that use the SDK.
  [[noreturn]] void finish() {
    {
      const Lock lock{mutex_};
      while (threads_ != 1) changed_.wait(mutex_);
    }
    std::exit(EXIT_SUCCESS);
  }

  void start_peer(const std::shared_ptr<IpcChannel>& channel) {
    if (!start_thread([this, channel] { serve_channel(*channel); })) greet(*channel, 0);
  }

  static void greet(IpcChannel& channel, pid_t thread) try {
    channel.send({.kind = FrameHead::reply, .code = static_cast<std::uint64_t>(thread)}, {}, {});
  } catch (const ChannelBroken&) {
    end_with_the_server();
  }

  void serve_channel(IpcChannel& channel) {
    std::optional<CpuMeter::HostThread> host_thread;
    try {
      host_thread.emplace(cpu_);
      channel.prepare_to_receive();
      const ModuleCallScope prepares_for_crash_reports{{}};
    } catch (const std::bad_alloc&) {
      return greet(channel, 0);
    }
    greet(channel, ::gettid());
    own_channel = &channel;
    try {
      channel.await_reply([this](Frame& frame) { serve(frame); });
    } catch (const ChannelBroken&) {
      // The server has closed the channel because it has enough idle ones.
    }
    own_channel = nullptr;  // thread-local destructors may still call the server
  }

  /// Two calls on different threads here are often ordered only by locks inside the server, which C++'s memory model
  /// cannot see. Touching one atomic whenever a call starts or ends makes that order hold in this process too.
  void synchronise() { synchronisation_.fetch_add(1, std::memory_order_acq_rel); }

  void serve(Frame& frame) {
    synchronise();
    const bool is_measured = frame.head.kind == FrameHead::measured_call;
    const std::string message = std::exchange(frame.message, {});
    const std::string_view outer_answers = std::exchange(known_answers, frame.known_answers);
    if (frame.head.code == open_library) {
      const ModuleCallScope call_scope{{.component = frame.component}};
      frame.head.code = open(frame.head.library, message, frame.message);
    } else {
      const auto operation = static_cast<std::uint32_t>(frame.head.code);
      const ModuleCallScope call_scope{{.component = frame.component, .operation = operation, .message = message}};
      frame.head.code = call_module(library_at(frame.head.library), operation, message, frame.message);
    }
    known_answers = outer_answers;
    if (is_measured) frame.head.used = own_thread_times();
    synchronise();
  }

  static std::uint32_t call_module(const OpenLibrary& library, std::uint32_t operation, std::string_view message,
                                   std::string& answer) {
    AnswerSink sink{answer};
    const std::uint32_t status =
        library.module->call(library.attachment, operation, wire::bytes_of(message), {&sink, AnswerSink::append});
    if (!sink.is_incomplete) return status;
    answer = wire::pack("std::bad_alloc: the application's process has no memory for its answer");
    return REEVE_FAILED;
  }

  OpenLibrary& library_at(std::uint32_t number) {
    const Lock lock{mutex_};
    if (number >= libraries_.size()) libraries_.resize(number + 1);
    return libraries_[number];
  }

  std::uint32_t open(std::uint32_t number, const std::string& file, std::string& failure) {
    OpenLibrary& library = library_at(number);
    try {
      const reeve_module* module = loader::map_module(file, {.keeps_module = true}).module;
      library = {this, number, {sizeof(reeve_host), &library, on_call}, module};
    } catch (const loader::LoadError& error) {
      failure = error.what();
      return REEVE_FAILED;
    }
    library.attachment = library.module->attach(&library.table);
    return REEVE_OK;
  }

  Frame call_server(const FrameHead& head, std::string_view message) {
    std::unique_ptr<IpcChannel> borrowed;
    if (own_channel == nullptr) {
      borrowed = spare_channels_.take();
      if (!borrowed) {
        return {.head = {.code = REEVE_REJECTED},
                .message = wire::pack("too many of the application's own threads are calling the server at once")};
      }
      own_channel = borrowed.get();
    }
    synchronise();
    own_channel->send(head, {}, message);
    Frame reply = own_channel->await_reply([this](Frame& frame) { serve(frame); });
    synchronise();
    if (borrowed) {
      own_channel = nullptr;
      spare_channels_.add(std::move(borrowed));
    }
    return reply;
  }

  static std::uint32_t on_call(void* context, std::uint32_t operation, reeve_bytes message, reeve_sink sink) noexcept {
    const OpenLibrary& library = *static_cast<OpenLibrary*>(context);
    if (const std::optional<wire::Text> answer = known_answer_to(operation)) {
      sink.append(sink.state, wire::bytes_of(*answer));
      return REEVE_OK;
    }
    try {
      const Frame reply =
          library.host->call_server({.library = library.number, .code = operation}, wire::text_of(message));
      sink.append(sink.state, wire::bytes_of(reply.message));
      return static_cast<std::uint32_t>(reply.head.code);
    } catch (const ChannelBroken&) {
      end_with_the_server();
    }
  }

  MemoryLimit memory_;
  CpuMeter cpu_;
  SpareChannels spare_channels_{control_socket};
  std::atomic<std::uint64_t> synchronisation_{0};

  Mutex mutex_;
  Condition changed_;
  std::deque<OpenLibrary> libraries_ GUARDED_BY(mutex_);
  int threads_ GUARDED_BY(mutex_) = 0;
};

}  // namespace

void run_application(std::uint64_t memory_limit, bool keeps_fault_handlers) {
  ::prctl(PR_SET_NAME, "reeve-app");
  ::fcntl(control_socket, F_SETFD, FD_CLOEXEC);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // each line goes to the server's log as it is printed

  // A write to a closed socket must fail instead of ending the process. And a service manager may signal all of the
  // server's processes, while this one must outlast the server's drain. A handler that does nothing achieves both, and
  // unlike SIG_IGN it is not inherited by the programs that the application starts.
  for (const int signal : {SIGPIPE, SIGTERM, SIGINT, SIGHUP}) std::signal(signal, [](int /*signal*/) {});
  report_crashes_to(control_socket, keeps_fault_handlers);
  HostProgram{memory_limit}.run();
}

}  // namespace reeve::host
