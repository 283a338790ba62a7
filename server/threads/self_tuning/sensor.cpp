#include "server/threads/self_tuning/sensor.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <ctime>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "server/support/errors.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve::threads {
namespace {

/// Reads as much of a kernel file as fits in `buffer`. A file that does not exist reads as empty text. Returns nothing,
/// with errno set, if the process lacks the resources to open it.
template <std::size_t size>
std::optional<std::string_view> read_start_of(const char* path, std::array<char, size>& buffer) {
  const UniqueFd file{::open(path, O_RDONLY | O_CLOEXEC)};
  if (!file && (errno == EMFILE || errno == ENFILE || errno == ENOMEM)) return std::nullopt;
  const ssize_t length = file ? ::read(file.get(), buffer.data(), size) : 0;
  return std::string_view{buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

std::string read_kernel_file(const std::string& path) {
  std::array<char, 4096> buffer;
  const std::optional<std::string_view> text = read_start_of(path.c_str(), buffer);
  if (!text) throw_errno("cannot read the limits on CPUs and memory");
  return std::string{*text};
}

std::optional<std::string_view> read_thread_file(scheduler::ThreadId id, std::string_view name,
                                                 std::array<char, 64>& buffer) {
  std::array<char, 64> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/task/{}/{}", id.process, id.thread, name);
  return read_start_of(path.data(), buffer);
}

/// Takes the next number off `text`. None for "max" and -1, which are how cgroups say that there is no limit.
std::optional<std::uint64_t> take_number(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

/// The number after `label` at the start of a line.
std::optional<std::uint64_t> number_in_file(const std::string& path, const std::string& label = {}) {
  const std::string text = '\n' + read_kernel_file(path);
  const std::size_t at = text.find('\n' + label);
  if (at == std::string::npos) return std::nullopt;
  std::string_view rest = std::string_view{text}.substr(at + 1 + label.size());
  return take_number(rest);
}

/// The folders of the process's cgroup and of those above it, since a limit on any of them binds. `controller` names a
/// version 1 hierarchy, or is empty for version 2. In a container only the last, the mount point, may exist.
std::vector<std::string> cgroup_folders(const std::string& root, const std::string& controller) {
  const std::string mount = root + "/sys/fs/cgroup" + (controller.empty() ? "" : '/' + controller);
  const std::string memberships = read_kernel_file(root + "/proc/self/cgroup");
  std::vector<std::string> folders;
  for (std::string_view rest = memberships; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));  // id:controller,controller:/path
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string controllers = fmt::format(",{},", line.substr(first + 1, second - first - 1));
    if (controllers.find(',' + controller + ',') == std::string::npos) continue;
    for (std::string_view path = line.substr(second + 1); path.size() > 1 && path.front() == '/';) {
      folders.push_back(fmt::format("{}{}/", mount, path));
      path = path.substr(0, path.rfind('/'));
    }
    folders.push_back(mount + '/');
  }
  return folders;
}

std::optional<scheduler::Usage> read_usage(scheduler::ThreadId id) {
  std::array<char, 64> buffer;
  std::optional<std::string_view> text = read_thread_file(id, "schedstat", buffer);
  if (!text) return std::nullopt;
  const std::chrono::nanoseconds cpu{take_number(*text).value_or(0)};
  const std::chrono::nanoseconds cpu_wait{take_number(*text).value_or(0)};
  return scheduler::Usage{cpu, cpu_wait};
}

int cpus_in_affinity() {
  std::array<cpu_set_t, 8> sets{};  // the kernel refuses a mask that is smaller than its own
  if (::sched_getaffinity(::getpid(), sizeof sets, sets.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof sets, sets.data());
}

}  // namespace

double Sensor::usable_cpus() const {
  double cpus = cpus_in_affinity();
  const auto limit_to = [&](std::optional<std::uint64_t> quota, std::optional<std::uint64_t> period) {
    if (!quota || !period || *quota == 0 || *period == 0) return;
    cpus = std::min(cpus, static_cast<double>(*quota) / static_cast<double>(*period));
  };
  for (const std::string& folder : cgroup_folders(root_, "")) {
    const std::string text = read_kernel_file(folder + "cpu.max");
    std::string_view rest = text;
    const auto quota = take_number(rest);
    limit_to(quota, take_number(rest));
  }
  for (const std::string& folder : cgroup_folders(root_, "cpu")) {
    limit_to(number_in_file(folder + "cpu.cfs_quota_us"), number_in_file(folder + "cpu.cfs_period_us"));
  }
  return cpus;
}

std::optional<std::uint64_t> Sensor::free_memory() const {
  std::optional<std::uint64_t> least = number_in_file(root_ + "/proc/meminfo", "MemAvailable:");
  if (least) *least *= 1024;
  const auto limit_by = [&](const char* controller, const char* limit_file, const char* use_file, const char* cache) {
    for (const std::string& folder : cgroup_folders(root_, controller)) {
      const auto limit = number_in_file(folder + limit_file);
      if (!limit) continue;
      // The use includes cached files, which the kernel gives back on demand.
      std::uint64_t used = number_in_file(folder + use_file).value_or(0);
      used -= std::min(used, number_in_file(folder + "memory.stat", cache).value_or(0));
      const std::uint64_t left = *limit - std::min(used, *limit);
      least = std::min(left, least.value_or(left));
    }
  };
  limit_by("", "memory.max", "memory.current", "inactive_file ");
  limit_by("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file ");
  return least;
}

std::optional<bool> Sensor::is_runnable(scheduler::ThreadId id) {
  std::array<char, 64> buffer;
  const std::optional<std::string_view> text = read_thread_file(id, "stat", buffer);  // id (name) state ...
  if (!text) return std::nullopt;
  const std::size_t name_end = text->rfind(')');  // the name may contain brackets
  return name_end != std::string_view::npos && text->substr(name_end).starts_with(") R");
}

std::optional<Duration> Sensor::cpu_wait_of(scheduler::ThreadId id) {
  const std::optional<scheduler::Usage> usage = read_usage(id);
  return usage ? std::optional{usage->cpu_wait} : std::nullopt;
}

scheduler::Usage Sensor::usage_of(scheduler::ThreadId id) { return read_usage(id).value_or(scheduler::Usage{}); }

Duration Sensor::own_cpu() {
  timespec cpu{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  return std::chrono::seconds(cpu.tv_sec) + std::chrono::nanoseconds(cpu.tv_nsec);
}

scheduler::Usage Sensor::own_usage(scheduler::ThreadId self) {
  const Duration cpu_wait = usage_of(self).cpu_wait;
  return {own_cpu(), cpu_wait};
}

}  // namespace reeve::threads
