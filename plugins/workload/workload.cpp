// A load to try work manager settings on: /work?sleep=MS&burn=MS blocks, then computes, and answers with the name of
// its work manager.

#include <charconv>
#include <chrono>
#include <ctime>
#include <optional>
#include <string_view>
#include <thread>

#include <reeve/reeve.hpp>

namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

std::optional<Milliseconds> parse_span(std::string_view text) {
  double count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const bool valid = error == std::errc{} && end == text.data() + text.size() && count >= 0 && count <= 3'600'000;
  return valid ? std::optional{Milliseconds{count}} : std::nullopt;
}

std::chrono::nanoseconds thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

// Counts this thread's CPU time, so being preempted does not shorten the work.
void burn(Milliseconds span) {
  const auto end = thread_cpu_time() + span;
  while (thread_cpu_time() < end) {
    // That clock is a system call; the steady one is not.
    const auto slice = std::chrono::steady_clock::now() + std::chrono::microseconds{20};
    while (std::chrono::steady_clock::now() < slice) {
    }
  }
}

void work(reeve::Request& request, reeve::Response& response) {
  const auto to_sleep = parse_span(request.parameter("sleep").value_or("0"));
  const auto to_burn = parse_span(request.parameter("burn").value_or("0"));
  if (!to_sleep || !to_burn) {
    response.set_status(400);
    response.write("sleep and burn are milliseconds, from 0 to 3600000\n");
    return;
  }
  std::this_thread::sleep_for(*to_sleep);
  if (to_burn->count() > 0) burn(*to_burn);
  response.write(reeve::current_work_manager() + "\n");
}

}  // namespace

REEVE_MODULE(registry) { registry.servlet("Work", "/work", work); }
