#include "modules/host_program/cpu_meter.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "modules/base/unique_fd.hpp"

namespace reeve::host {
namespace {

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

}  // namespace

ThreadTimes own_thread_times() {
  // The file starts with the time on a CPU, which is only as fresh as the last tick, and the time spent waiting for
  // one.
  std::array<char, 64> text{};
  const UniqueFd file{::open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)};
  std::chrono::nanoseconds cpu_wait{};
  if (file && ::read(file.get(), text.data(), text.size() - 1) > 0) {
    char* second = nullptr;
    std::strtoll(text.data(), &second, 10);
    cpu_wait = std::chrono::nanoseconds{std::strtoll(second, nullptr, 10)};
  }
  return {read_clock(CLOCK_THREAD_CPUTIME_ID), cpu_wait};
}

CpuMeter::HostThread::HostThread(CpuMeter& meter) : meter_(meter) {
  ::pthread_getcpuclockid(::pthread_self(), &clock_);
  const Lock lock{meter_.mutex_};
  meter_.host_clocks_.insert(clock_);
}

CpuMeter::HostThread::~HostThread() {
  const Lock lock{meter_.mutex_};
  meter_.host_clocks_.erase(clock_);
  meter_.of_ended_host_threads_ += read_clock(clock_);
}

std::chrono::nanoseconds CpuMeter::take_unreported() {
  const Lock lock{mutex_};
  // The process is read first, so that a host thread that runs meanwhile can only make the result too small.
  std::chrono::nanoseconds unreported = read_clock(CLOCK_PROCESS_CPUTIME_ID) - of_ended_host_threads_ - reported_;
  for (const clockid_t clock : host_clocks_) unreported -= read_clock(clock);
  if (unreported < std::chrono::milliseconds{1}) return {};
  reported_ += unreported;
  return unreported;
}

}  // namespace reeve::host
