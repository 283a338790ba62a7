#include "modules/host/host.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <deque>
#include <optional>
#include <thread>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

#include "modules/base/mutex.hpp"
#include "modules/host/crash.hpp"
#include "modules/host/memory_limit.hpp"
#include "modules/loader/child_process.hpp"
#include "modules/loader/load_error.hpp"
#include "modules/loader/mapping.hpp"

namespace reeve::host {
namespace {

constexpr int control_socket = loader::report_fd;

/// The calling thread's channel, while it has one.
thread_local IpcChannel* own_channel = nullptr;

/// A thread's channel lasts until its per-thread objects have been destroyed, since they may call the server.
struct ThreadChannel {
  ~ThreadChannel() {
    own_channel = nullptr;
    is_destroyed = true;
  }

  static inline thread_local bool is_destroyed = false;
  std::optional<IpcChannel> channel;
};

IpcChannel& adopt_channel(int socket) {
  static thread_local ThreadChannel holder;
  own_channel = &holder.channel.emplace(socket);
  return *own_channel;
}

/// Kills this process and its process group, which holds every program that the application has started.
[[noreturn]] void end_with_the_server() {
  ::kill(-::getpid(), SIGKILL);
  ::_exit(EXIT_FAILURE);
}

class HostProgram {
 public:
  HostProgram(std::uint64_t memory_limit, ThreadTimes (*own_times)()) : memory_(memory_limit), own_times_(own_times) {}

  [[noreturn]] void run() {
    for (;;) {
      char what = 0;
      const int socket = receive_control(what);
      if (what == static_cast<char>(Control::channel_for_calls) && socket >= 0) {
        start_thread([this, socket] { serve_channel(socket); });
      } else if (what == static_cast<char>(Control::channel_for_thread) && socket >= 0) {
        const Lock lock{mutex_};
        spare_channels_.push_back(socket);
        changed_.notify_all();
      } else if (what == static_cast<char>(Control::finish)) {
        start_thread([this] { finish(); });
      } else {
        end_with_the_server();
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

  static int receive_control(char& what) {
    int socket = -1;
    iovec byte{&what, 1};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof socket)> space{};
    msghdr message{.msg_iov = &byte, .msg_iovlen = 1, .msg_control = space.data(), .msg_controllen = space.size()};
    ssize_t received = 0;
    do {
      received = ::recvmsg(control_socket, &message, MSG_CMSG_CLOEXEC);
    } while (received < 0 && errno == EINTR);
    if (received > 0 && message.msg_controllen > 0) std::memcpy(&socket, space.data() + CMSG_LEN(0), sizeof socket);
    return socket;
  }

  void start_thread(std::function<void()> body) {
    count_threads(+1);
    std::thread{[this, body = std::move(body)] {
      body();
      count_threads(-1);
    }}.detach();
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

  void serve_channel(int socket) {
    try {
      IpcChannel& channel = adopt_channel(socket);
      channel.send({.kind = FrameHead::reply, .code = static_cast<std::uint64_t>(::gettid())}, {}, {});
      channel.await_reply([this](Frame& frame) { serve(frame); });
    } catch (const ChannelBroken&) {
      // The server has closed the channel because it has enough idle ones.
    }
  }

  /// Two calls on different threads here are often ordered only by locks inside the server, which C++'s memory model
  /// cannot see. Touching one atomic whenever a call starts or ends makes that order hold in this process too.
  void synchronise() { synchronisation_.fetch_add(1, std::memory_order_acq_rel); }

  void serve(Frame& frame) {
    synchronise();
    const bool is_measured = frame.head.kind == FrameHead::measured_call;
    const std::string message = std::exchange(frame.message, {});
    if (frame.head.code == open_library) {
      const ModuleCallScope call_scope{{.component = frame.component}};
      frame.head.code = open(frame.head.library, message, frame.message);
    } else {
      const auto operation = static_cast<std::uint32_t>(frame.head.code);
      const ModuleCallScope call_scope{{.component = frame.component, .operation = operation, .message = message}};
      const OpenLibrary& library = library_at(frame.head.library);
      frame.head.code =
          library.module->call(library.attachment, operation, wire::bytes_of(message), wire::sink_into(frame.message));
    }
    if (is_measured) frame.head.used = own_times_();
    synchronise();
  }

  OpenLibrary& library_at(std::uint32_t number) {
    const Lock lock{mutex_};
    if (number >= libraries_.size()) libraries_.resize(number + 1);
    return libraries_[number];
  }

  std::uint32_t open(std::uint32_t number, const std::string& file, std::string& failure) {
    OpenLibrary& library = library_at(number);
    try {
      library = {this, number, {sizeof(reeve_host), &library, on_call}, loader::map_module(file, true).module};
    } catch (const loader::LoadError& error) {
      failure = error.what();
      return REEVE_FAILED;
    }
    library.attachment = library.module->attach(&library.table);
    return REEVE_OK;
  }

  int ask_for_channel() {
    send_control(control_socket, Control::channel_for_thread);
    const Lock lock{mutex_};
    while (spare_channels_.empty()) changed_.wait(mutex_);
    const int socket = spare_channels_.back();
    spare_channels_.pop_back();
    return socket;
  }

  Frame call_server(const FrameHead& head, std::string_view message) {
    synchronise();
    std::optional<IpcChannel> for_this_call;
    IpcChannel* channel = own_channel;
    if (channel == nullptr)
      channel =
          ThreadChannel::is_destroyed ? &for_this_call.emplace(ask_for_channel()) : &adopt_channel(ask_for_channel());
    try {
      channel->send(head, {}, message);
    } catch (const ChannelBroken&) {
      // A thread whose channel the server has closed is destroying its per-thread objects.
      channel = &for_this_call.emplace(ask_for_channel());
      channel->send(head, {}, message);
    }
    Frame reply = channel->await_reply([this](Frame& frame) { serve(frame); });
    synchronise();
    return reply;
  }

  static std::uint32_t on_call(void* context, std::uint32_t operation, reeve_bytes message, reeve_sink sink) noexcept {
    const OpenLibrary& library = *static_cast<OpenLibrary*>(context);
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
  ThreadTimes (*const own_times_)();
  std::atomic<std::uint64_t> synchronisation_{0};

  Mutex mutex_;
  Condition changed_;
  std::deque<OpenLibrary> libraries_ GUARDED_BY(mutex_);
  std::vector<int> spare_channels_ GUARDED_BY(mutex_);
  int threads_ GUARDED_BY(mutex_) = 0;
};

}  // namespace

void run_host(std::uint64_t memory_limit, ThreadTimes (*own_times)()) {
  ::prctl(PR_SET_NAME, "reeve-app");
  ::fcntl(control_socket, F_SETFD, FD_CLOEXEC);
  std::signal(SIGPIPE, SIG_IGN);
  // A service manager may signal every process of the server, and this one must outlast the server's drain.
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) std::signal(signal, [](int /*signal*/) {});
  report_crashes_to(control_socket);
  HostProgram{memory_limit, own_times}.run();
}

}  // namespace reeve::host
