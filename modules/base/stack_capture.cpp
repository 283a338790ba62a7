#include "modules/base/stack_capture.hpp"

#include <link.h>
#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <span>

#include <boost/stacktrace/safe_dump_to.hpp>

#include "modules/base/mutex.hpp"

namespace reeve {
namespace {

/// A global, because a signal handler can reach nothing else. The handler and the thread that times out both try to
/// set `asked` to 0. Only the one that succeeds goes on, so a handler that comes too late writes nothing.
struct StackQuestion {
  Mutex one_at_a_time;
  std::atomic<pid_t> asked{0};
  sem_t answered;
  std::array<const void*, 64> frames;  ///< ends with a null
} stack_question;

[[gnu::noinline]] void answer_stack_question(int) {
  const int saved_errno = errno;
  pid_t self = ::gettid();
  if (stack_question.asked.compare_exchange_strong(self, 0)) {
    constexpr std::size_t handler_and_trampoline = 2;
    boost::stacktrace::safe_dump_to(handler_and_trampoline, &stack_question.frames, sizeof stack_question.frames);
    ::sem_post(&stack_question.answered);
  }
  errno = saved_errno;
}

bool install_stack_handler() {
  ::sem_init(&stack_question.answered, 0, 0);
  // The unwinder initialises itself on first use, which a handler must not be left to do.
  boost::stacktrace::safe_dump_to(&stack_question.frames, sizeof stack_question.frames);
  struct sigaction action{};
  action.sa_handler = answer_stack_question;
  action.sa_flags = SA_RESTART;
  return ::sigaction(stack_signal, &action, nullptr) == 0;
}

bool wait_for_stack_answer(pid_t thread_id) {
  const auto deadline = (std::chrono::system_clock::now() + std::chrono::seconds(1)).time_since_epoch();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(deadline);
  const timespec time{seconds.count(), std::chrono::nanoseconds(deadline - seconds).count()};
  if (::tgkill(::getpid(), thread_id, stack_signal) == 0 && ::sem_timedwait(&stack_question.answered, &time) == 0) {
    return true;
  }
  if (stack_question.asked.exchange(0) != 0) return false;
  while (::sem_wait(&stack_question.answered) != 0) {
  }
  return true;
}

std::vector<std::uintptr_t> addresses_on_stack(pid_t thread_id) {
  static const bool installed = install_stack_handler();
  const Lock lock{stack_question.one_at_a_time};
  stack_question.asked.store(thread_id);
  if (!installed || !wait_for_stack_answer(thread_id)) return {};

  std::vector<std::uintptr_t> addresses;
  for (const void* frame : stack_question.frames) {
    if (frame == nullptr) break;
    // All but the innermost are return addresses, and what follows a call may be another function.
    addresses.push_back(reinterpret_cast<std::uintptr_t>(frame) - (addresses.empty() ? 0 : 1));
  }
  return addresses;
}

/// Unlike dladdr, this does not wait for a thread that is stuck in a library's constructor.
int locate_in_object(dl_phdr_info* object, std::size_t /*size*/, void* frame) {
  auto& [file, address] = *static_cast<StackFrames::value_type*>(frame);
  const std::uint64_t offset = address - object->dlpi_addr;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || offset - segment.p_vaddr >= segment.p_memsz) continue;
    file = object->dlpi_name;
    address = offset;
    return 1;
  }
  return 0;
}

}  // namespace

StackFrames capture_stack(pid_t thread_id) {
  StackFrames frames;
  for (const std::uintptr_t address : addresses_on_stack(thread_id)) {
    ::dl_iterate_phdr(locate_in_object, &frames.emplace_back("?", address));
  }
  return frames;
}

}  // namespace reeve
