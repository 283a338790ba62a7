#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <system_error>

#include "tests/server/threads/self_tuning/fixture.hpp"

namespace reeve::threads {
namespace {

using namespace std::chrono_literals;

TEST(Sensor, TellsABlockedThreadFromARunnableOneWhateverItsName) {
  Gate gate;
  std::atomic<pid_t> sleeper = 0;
  std::thread thread{[&] {
    ::pthread_setname_np(::pthread_self(), "a) R (b");
    sleeper = ::gettid();
    gate.pass();
  }};
  EXPECT_TRUE(eventually([&] { return sleeper != 0 && Sensor::is_runnable({::getpid(), sleeper}) == false; }));
  EXPECT_EQ(Sensor::is_runnable({::getpid(), ::gettid()}), true);
  gate.open();
  thread.join();
}

TEST(Sensor, SeesAThreadsCpuTimeFromInsideAndOutside) {
  const scheduler::ThreadId self{::getpid(), ::gettid()};
  const Duration target = Sensor::own_usage(self).cpu + 5ms;
  EXPECT_TRUE(eventually([&] { return Sensor::usage_of(self).cpu >= target; }));
  EXPECT_GE(Sensor::own_usage(self).cpu, target);
}

TEST(Sensor, SaysThatItDoesNotKnowWhenOutOfFileDescriptors) {
  const scheduler::ThreadId self{::getpid(), ::gettid()};
  rlimit limit{};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &limit), 0);
  const rlimit none{0, limit.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &none), 0);
  EXPECT_EQ(Sensor::is_runnable(self), std::nullopt);
  EXPECT_EQ(Sensor::cpu_wait_of(self), std::nullopt);
  EXPECT_THROW(Sensor{}.usable_cpus(), std::system_error);
  EXPECT_THROW(Sensor{}.free_memory(), std::system_error);
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
}

TEST(Sensor, TakesTheTightestLimitsOfNestedVersion2Cgroups) {
  const KernelFiles kernel;
  kernel.write("proc/self/cgroup", "0::/slice/reeve\n");
  kernel.write("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:   8000 kB\n");
  kernel.write("sys/fs/cgroup/slice/reeve/cpu.max", "max 100000\n");
  kernel.write("sys/fs/cgroup/slice/reeve/memory.max", "max\n");
  EXPECT_GE(kernel.sensor().usable_cpus(), 1);
  EXPECT_EQ(kernel.sensor().free_memory(), 8000 * 1024);

  kernel.write("sys/fs/cgroup/slice/cpu.max", "50000 100000\n");
  kernel.write("sys/fs/cgroup/slice/memory.max", "5000\n");
  kernel.write("sys/fs/cgroup/slice/memory.current", "4000\n");
  kernel.write("sys/fs/cgroup/slice/memory.stat", "anon 1\ninactive_file 500\n");
  EXPECT_EQ(kernel.sensor().usable_cpus(), 0.5);
  EXPECT_EQ(kernel.sensor().free_memory(), 1500);
}

TEST(Sensor, ReadsVersion1CgroupsAsAContainerSeesThem) {
  const KernelFiles kernel;
  kernel.write("proc/self/cgroup", "4:memory:/docker/1\n3:cpuset:/\n2:cpu,cpuacct:/docker/1\n");
  kernel.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  kernel.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_GE(kernel.sensor().usable_cpus(), 1);
  EXPECT_EQ(kernel.sensor().free_memory(), std::nullopt);

  kernel.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "25000\n");
  kernel.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
  kernel.write("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(kernel.sensor().usable_cpus(), 0.25);
  EXPECT_EQ(kernel.sensor().free_memory(), 2000);
}

}  // namespace
}  // namespace reeve::threads
