// Measures the CPU time of the threads that the application has started: that of the whole process, less that of the
// host program's own threads. The server measures those itself, call by call. Thread-safe.
#pragma once

#include <chrono>
#include <ctime>
#include <set>

#include "modules/base/mutex.hpp"
#include "modules/host/ipc_channel.hpp"

namespace reeve::host {

/// The calling thread's totals.
ThreadTimes own_thread_times();

class CpuMeter {
 public:
  /// While it exists, the calling thread counts as one of the host program's.
  class HostThread {
   public:
    explicit HostThread(CpuMeter& meter);
    ~HostThread();
    HostThread(const HostThread&) = delete;
    HostThread& operator=(const HostThread&) = delete;

   private:
    CpuMeter& meter_;
    clockid_t clock_{};
  };

  /// The time used since the last result. Less than a millisecond gives zero, and is kept for a later call.
  std::chrono::nanoseconds take_unreported() EXCLUDES(mutex_);

 private:
  Mutex mutex_;
  std::set<clockid_t> host_clocks_ GUARDED_BY(mutex_);
  std::chrono::nanoseconds of_ended_host_threads_ GUARDED_BY(mutex_){};
  std::chrono::nanoseconds reported_ GUARDED_BY(mutex_){};
};

}  // namespace reeve::host
