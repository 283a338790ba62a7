#include "server/containers/boundary/crash_text.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstring>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/threads/stuck/symbols.hpp"

namespace reeve::containers {
namespace {

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name != nullptr ? std::string{"SIG"} + name : fmt::format("signal {}", signal);
}

/// A sanitizer's report has one line that gives the kind of fault and its place in the source.
std::string sanitizer_summary_in(const std::vector<std::string>& lines) {
  constexpr std::string_view start = "SUMMARY: ";
  const auto found = std::ranges::find_if(lines, [&](const std::string& line) { return line.starts_with(start); });
  return found != lines.end() ? " (" + found->substr(start.size()) + ")" : "";
}

}  // namespace

std::string summary_of(const host::ProcessExit& ended) {
  if (const auto& crash = ended.crash) {
    std::string text = crash->signal != 0 ? "crashed with " + signal_name(crash->signal) : "called exit()";
    if (!crash->request.empty()) text += " in " + descriptors::quote(crash->request);
    if (!crash->component.empty()) text += " of " + descriptors::quote(crash->component);
    return text + sanitizer_summary_in(ended.last_lines);
  }
  if (!WIFSIGNALED(ended.wait_status)) return fmt::format("exited with status {}", WEXITSTATUS(ended.wait_status));
  if (WTERMSIG(ended.wait_status) == SIGKILL && !ended.reason.empty()) return "was ended because " + ended.reason;
  return "was ended by " + signal_name(WTERMSIG(ended.wait_status));
}

std::string stack_of(const host::ProcessExit& ended) {
  std::string text;
  if (!ended.crash) return text;
  for (const std::string& frame : threads::describe_frames(ended.crash->frames)) text += "\nat " + frame;
  return text;
}

}  // namespace reeve::containers
