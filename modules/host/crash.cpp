#include "modules/host/crash.hpp"

#include <execinfo.h>
#include <link.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <memory>
#include <span>

#include <reeve/detail/wire.hpp>
#include <reeve/operations.h>

namespace reeve::host {
namespace {

constexpr std::string_view crash_mark = "crash";
constexpr std::size_t most_frames = 40;
constexpr std::size_t longest_text = 512;
static_assert((most_frames + 8) * (longest_text + 2 * sizeof(wire::Number)) <= crash_record_size);

// A signal handler can reach nothing but globals.
thread_local const CallInfo* innermost_call = nullptr;
int report_socket = -1;
pid_t reporting_process = 0;    ///< a module's own child inherits the handlers, and must not report
std::string* record = nullptr;  ///< allocated in advance, and never destroyed

std::string_view clipped(std::string_view text) { return text.substr(0, longest_text); }

/// In two parts, such as "GET" and "/shop/report".
std::pair<std::string_view, std::string_view> request_of(const CallInfo& info) {
  wire::Reader fields{info.message};
  fields.next<wire::Number>();
  switch (info.operation) {
    case 0: return {"its static constructors or destructors", ""};
    case REEVE_REGISTER: return {"REEVE_MODULE", ""};
    case REEVE_START: return {"a start hook", ""};
    case REEVE_STOP: return {"a stop hook", ""};
    case REEVE_CREATE: return {"a constructor", ""};
    case REEVE_DESTROY: return {"a destructor", ""};
    case REEVE_RUN_KIND:
    case REEVE_RUN_WORK: return {"a work item", ""};
    case REEVE_TIMER_EVENT: return {"a timer", ""};
    case REEVE_INVOKE: return {"method", fields.next<wire::Text>()};
    case REEVE_CONSUME: return {"message", std::get<2>(fields.read<wire::Text, wire::Text, wire::Text>())};
    case REEVE_SOCKET_MESSAGE: return {"a WebSocket's message", ""};
    case REEVE_AUTHENTICATE:
    case REEVE_SERVE: {
      const auto [exchange, method, path] = fields.read<wire::Number, wire::Text, wire::Text>();
      return {method, path};
    }
    default: return {"a callback", ""};
  }
}

int append_frame_in(dl_phdr_info* object, std::size_t /*size*/, void* address) {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) - object->dlpi_addr;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
    wire::append(*record, clipped(object->dlpi_name), offset);
    return 1;
  }
  return 0;
}

/// `handler_return` is where the signal handler returns to, so that the frames up to there can be left out.
void send_record(int signal, void* handler_return = nullptr) {
  static std::atomic_flag taken;
  while (taken.test_and_set()) ::pause();  // another thread crashed first, and will end the process

  // Should the walk hang on a lock that the crash has left held, the alarm ends the process.
  sigset_t alarm_only;
  sigemptyset(&alarm_only);
  sigaddset(&alarm_only, SIGALRM);
  std::signal(SIGALRM, SIG_DFL);
  ::pthread_sigmask(SIG_UNBLOCK, &alarm_only, nullptr);
  ::alarm(1);

  const CallInfo info = innermost_call != nullptr ? *innermost_call : CallInfo{};
  const auto [verb, object] = innermost_call != nullptr ? request_of(info) : decltype(request_of(info)){};
  wire::append(*record, crash_mark, signal, clipped(info.application), info.version, info.is_starting,
               clipped(info.component), clipped(verb), clipped(object), info.operation);
  ::send(report_socket, record->data(), record->size(), MSG_NOSIGNAL);

  std::array<void*, most_frames> frames{};
  auto stack = std::span{frames}.first(::backtrace(frames.data(), frames.size()));
  if (const auto last = std::ranges::find(stack, handler_return); last != stack.end()) stack = {last + 1, stack.end()};
  for (void* address : stack) ::dl_iterate_phdr(append_frame_in, address);
  ::send(report_socket, record->data(), record->size(), MSG_NOSIGNAL);
  ::alarm(0);
}

void on_fatal_signal(int signal) {
  if (::getpid() == reporting_process) send_record(signal, __builtin_return_address(0));
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Prepares a thread for crash reports, before it first enters a module.
class ThreadGuard {
 public:
  /// A stack overflow can be reported only from another stack.
  ThreadGuard() {
    stack_t stack{};
    if (::sigaltstack(nullptr, &stack) != 0 || (stack.ss_flags & SS_DISABLE) == 0) return;
    spare_stack_ = std::make_unique_for_overwrite<SpareStack>();
    stack = {.ss_sp = spare_stack_->data(), .ss_size = spare_stack_->size()};
    ::sigaltstack(&stack, nullptr);
  }

  /// Detects a module's call of exit(), which destroys the calling thread's thread-local objects first. It ends the
  /// process here, before exit() destroys the statics that other threads still use.
  ~ThreadGuard() {
    if (innermost_call != nullptr && ::getpid() == reporting_process) {
      send_record(0);
      ::_exit(EXIT_FAILURE);
    }
    const stack_t none{.ss_flags = SS_DISABLE};
    if (spare_stack_) ::sigaltstack(&none, nullptr);
  }

  ThreadGuard(const ThreadGuard&) = delete;
  ThreadGuard& operator=(const ThreadGuard&) = delete;

 private:
  using SpareStack = std::array<char, std::size_t{64} << 10U>;
  std::unique_ptr<SpareStack> spare_stack_;
};

}  // namespace

ModuleCallScope::ModuleCallScope(const CallInfo& info) : info_(info), outer_(std::exchange(innermost_call, &info_)) {
  static thread_local const ThreadGuard guard;
}

ModuleCallScope::~ModuleCallScope() { innermost_call = outer_; }

const CallInfo* ModuleCallScope::innermost() { return innermost_call; }

void report_crashes_to(int socket, bool keeps_handlers) {
  report_socket = socket;
  reporting_process = ::getpid();
  record = new std::string;
  record->reserve(crash_record_size);
  void* frame = nullptr;
  ::backtrace(&frame, 1);  // the first call loads the unwinder, which a handler must not do

  struct sigaction action{};
  action.sa_handler = on_fatal_signal;
  action.sa_flags = SA_ONSTACK;
  sigemptyset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS}) {
    sigaddset(&action.sa_mask, signal);  // a second fault, within the handler, ends the process
  }
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    struct sigaction present{};
    if (sigismember(&action.sa_mask, signal) != 1 || ::sigaction(signal, nullptr, &present) != 0) continue;
    if (!keeps_handlers || present.sa_handler == SIG_DFL) ::sigaction(signal, &action, nullptr);
  }
}

std::optional<Crash> read_crash(std::string_view message) try {
  wire::Reader fields{message};
  if (fields.next<wire::Text>() != crash_mark) return std::nullopt;
  Crash crash;
  std::tie(crash.signal, crash.application, crash.version, crash.is_starting, crash.component, crash.request) =
      fields.read<int, std::string, int, bool, std::string, std::string>();
  const auto object = fields.next<wire::Text>();
  if (!object.empty()) crash.request.append(" ").append(object);
  crash.operation = fields.next<std::uint32_t>();
  if (crash.operation == REEVE_CONSUME) crash.message_id = object;
  while (!fields.at_end() && crash.frames.size() < most_frames) {
    crash.frames.push_back(fields.next<std::pair<std::string, std::uint64_t>>());
  }
  return crash;
} catch (const std::runtime_error&) {
  return std::nullopt;
}

}  // namespace reeve::host
