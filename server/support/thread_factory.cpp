#include "server/support/thread_factory.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <system_error>

#include "modules/base/stack_capture.hpp"
#include "server/support/thread_name.hpp"

namespace reeve {
namespace {

// The tokens %f and %g count across the process.
std::atomic<std::uint64_t> factories_made{0};
std::atomic<std::uint64_t> threads_made{0};

constexpr int normal_priority = 5;

// On Linux a nice value belongs to a thread. The main thread's stands for the process's.
int nice_of(pid_t thread) { return ::getpriority(PRIO_PROCESS, static_cast<id_t>(thread)); }

sigset_t asynchronous_signals() {
  sigset_t signals;
  ::sigfillset(&signals);
  for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGABRT, stack_signal}) {
    ::sigdelset(&signals, kept);
  }
  return signals;
}

void* run_thread_body(void* argument) {
  const std::unique_ptr<std::function<void()>> body{static_cast<std::function<void()>*>(argument)};
  (*body)();
  return nullptr;
}

Thread create_thread(std::size_t stack_size, std::function<void()> body) {
  auto argument = std::make_unique<std::function<void()>>(std::move(body));
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  if (stack_size != 0) ::pthread_attr_setstacksize(&attributes, std::max<std::size_t>(stack_size, PTHREAD_STACK_MIN));

  // The new thread is born with its creator's mask, so no signal can reach it before it has one of its own.
  const sigset_t blocked = asynchronous_signals();
  sigset_t previous;
  ::pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  pthread_t handle{};
  const int error = ::pthread_create(&handle, &attributes, run_thread_body, argument.get());
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  ::pthread_attr_destroy(&attributes);

  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  [[maybe_unused]] const auto* owned_by_the_thread = argument.release();
  return Thread{handle};
}

}  // namespace

struct ThreadFactory::Shared {
  Shared(ThreadFactorySettings chosen, Logger logger) : settings(std::move(chosen)), log(std::move(logger)) {}

  void set_own_priority() {
    const int nice = nice_of(::getpid()) + normal_priority - settings.priority;
    if (::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), nice) == 0) return;
    const std::error_code error{errno, std::generic_category()};
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(::gettid()), nice_of(::getpid()));
    if (warned_of_priority.exchange(true)) return;
    log.warn(
        "threads such as '{}' run without priority {} (nice {}): {}. It takes CAP_SYS_NICE or a higher RLIMIT_NICE",
        this_thread_name, settings.priority, nice, error.message());
  }

  void set_own_affinity() {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (!settings.cpus.empty()) {
      for (const int cpu : settings.cpus) CPU_SET(cpu, &cpus);
      if (::sched_setaffinity(0, sizeof cpus, &cpus) == 0) return;
      if (!warned_of_affinity.exchange(true)) {
        log.warn("threads such as '{}' run without their cpu-affinity: the process may use none of those CPUs",
                 this_thread_name);
      }
    }
    if (::sched_getaffinity(::getpid(), sizeof cpus, &cpus) == 0) ::sched_setaffinity(0, sizeof cpus, &cpus);
  }

  const ThreadFactorySettings settings;
  const Logger log;
  const std::uint64_t number = ++factories_made;

  std::atomic<std::uint64_t> started{0};
  std::atomic<bool> warned_of_priority{false};
  std::atomic<bool> warned_of_affinity{false};
};

ThreadFactorySettings default_factory_settings(const std::string& pool) {
  return {.group = pool + "-threads", .name_pattern = "%G - %t"};
}

ThreadFactory::ThreadFactory(ThreadFactorySettings settings, Logger log)
    : shared_(std::make_shared<Shared>(std::move(settings), std::move(log))) {}

const ThreadFactorySettings& ThreadFactory::settings() const { return shared_->settings; }

Thread ThreadFactory::start(std::function<void()> body) {
  ThreadNameParts parts{.group = shared_->settings.group,
                        .factory_number = shared_->number,
                        .number_in_factory = ++shared_->started,
                        .global_number = ++threads_made};
  return create_thread(shared_->settings.stack_size, [shared = shared_, parts, body = std::move(body)]() mutable {
    parts.thread_id = ::gettid();
    const std::string name = expand_thread_name(shared->settings.name_pattern, parts);
    this_thread_name = name;
    ::pthread_setname_np(::pthread_self(), kernel_thread_name(name).c_str());
    shared->set_own_priority();
    shared->set_own_affinity();
    body();
    this_thread_name = {};
  });
}

bool runs_at_lowered_priority() { return nice_of(::gettid()) > nice_of(::getpid()); }

}  // namespace reeve
