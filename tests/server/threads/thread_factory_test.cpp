#include "server/support/thread_factory.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "modules/base/stack_capture.hpp"
#include "server/support/thread_name.hpp"
#include "server/threads/workers.hpp"
#include "tests/server/threads/fixtures.hpp"

namespace reeve::threads {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

int own_nice() { return ::getpriority(PRIO_PROCESS, static_cast<id_t>(::gettid())); }

std::vector<int> own_cpus() {
  cpu_set_t set;
  ::sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

TEST(ThreadName, ExpandsEveryTokenAndDropsUnknownOnes) {
  const ThreadNameParts parts{"web", 2, 3, 4, 5};
  EXPECT_EQ(expand_thread_name("%G %p f%f t%t g%g i%i 100%% <%z>%", parts), "web reeve:web f2 t3 g4 i5 100% <>");
}

TEST(ThreadName, KeepsItsNumberWithinTheKernelsLimit) {
  EXPECT_EQ(kernel_thread_name("pool-1-thread-7"), "pool-1-thread-7");
  EXPECT_EQ(kernel_thread_name("pool-1-thread-12"), "pool-1-threa~12");
  EXPECT_EQ(kernel_thread_name("long-running-threads - 104 (x)"), "long-runnin~104");
  EXPECT_EQ(kernel_thread_name("7-a-very-long-name-indeed"), "7-a-very-long-n");
  EXPECT_EQ(kernel_thread_name("12345678901234567890"), "~78901234567890");
}

TEST(ThreadFactory, NamesThreadsForTheKernelAndForTheLog) {
  ThreadFactory factory{default_factory_settings("long-running")};
  factory.start([] {}).join();
  factory.start([] {
    std::string name;
    std::getline(std::ifstream{"/proc/thread-self/comm"}, name);
    EXPECT_EQ(name, "long-running-~2");
    EXPECT_EQ(this_thread_name, "long-running-threads - 2");
  });
}

TEST(ThreadFactory, AppliesPriorityAffinityAndStackSize) {
  const int base = own_nice();
  const int cpu = own_cpus().back();
  constexpr std::size_t stack_size = std::size_t{3} << 20;
  ThreadFactory{{.priority = 2, .cpus = {cpu}, .stack_size = stack_size}}.start([&] {
    EXPECT_EQ(own_nice(), std::min(base + 3, 19));
    EXPECT_THAT(own_cpus(), ElementsAre(cpu));
    pthread_attr_t attributes;
    std::size_t size = 0;
    ::pthread_getattr_np(::pthread_self(), &attributes);
    ::pthread_attr_getstacksize(&attributes, &size);
    ::pthread_attr_destroy(&attributes);
    EXPECT_GE(size, stack_size);
    EXPECT_LE(size, 4 * stack_size);  // glibc reuses a cached stack of up to this size
  });
}

TEST(ThreadFactory, WarnsOnceOfAPriorityThatItMayNotSet) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NICE, &limit);
  if (limit.rlim_cur != 0) GTEST_SKIP() << "this process may raise priorities";
  const CapturedLog log;
  const int base = own_nice();
  ThreadFactory factory{{.priority = 10}, log.logger()};
  ThreadFactory{{}}.start([&] {
    // The bare system call gives up root for this thread alone, and for those that it starts.
    if (::geteuid() == 0) ::syscall(SYS_setresuid, -1, 65534, -1);
    for (int count = 0; count < 3; ++count) factory.start([&] { EXPECT_EQ(own_nice(), base); });
  });
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("run without priority 10")));
}

TEST(ThreadFactory, WarnsOnceOfCpusThatAreNotThere) {
  const CapturedLog log;
  const std::vector<int> all = own_cpus();
  ThreadFactory factory{{.cpus = {CPU_SETSIZE - 1}}, log.logger()};
  for (int count = 0; count < 2; ++count) factory.start([&] { EXPECT_EQ(own_cpus(), all); });
  EXPECT_THAT(log.lines(), ElementsAre(HasSubstr("cpu-affinity")));
}

TEST(ThreadFactory, BlocksAsynchronousSignalsOnly) {
  ThreadFactory{{}}.start([] {
    sigset_t blocked;
    ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGPIPE}) EXPECT_EQ(::sigismember(&blocked, signal), 1);
    for (const int signal : {SIGSEGV, SIGABRT, stack_signal}) EXPECT_EQ(::sigismember(&blocked, signal), 0);
  });
}

TEST(ThreadFactory, AWorkerInheritsNothingFromAPinnedLowPriorityStarter) {
  const int base = own_nice();
  const std::vector<int> all = own_cpus();
  ThreadFactory ordinary{{}};
  Workers workers;
  ThreadFactory{{.priority = 1, .cpus = {all.front()}}}.start([&] {
    workers.spawn(ordinary, [&](Worker&) {
      EXPECT_EQ(own_nice(), base);
      EXPECT_EQ(own_cpus(), all);
    });
  });
}

}  // namespace
}  // namespace reeve::threads
