#include "modules/loader/trial.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <string_view>

#include "modules/loader/child_process.hpp"
#include "modules/loader/elf_file.hpp"
#include "modules/loader/load_error.hpp"
#include "modules/loader/mapping.hpp"

namespace reeve::loader {
namespace {

// The trial process writes each step as it reaches it, so the report shows how far it got before it died. The exit
// status alone would not do, because a static constructor can call exit(0).
constexpr std::string_view step_loading = "loading\n";
constexpr std::string_view step_unloading = "unloading\n";
constexpr std::string_view step_passed = "passed\n";
constexpr std::string_view step_refused = "refused\n";  // followed by the reason

void report_step(std::string_view text) {
  if (::write(report_fd, text.data(), text.size()) < 0) ::_exit(EXIT_FAILURE);
}

std::string describe_end(const ChildOutcome& outcome, std::chrono::milliseconds timeout) {
  if (outcome.timed_out) return "hung for " + std::to_string(timeout.count()) + " ms";
  if (!WIFSIGNALED(outcome.wait_status))
    return "exited with status " + std::to_string(WEXITSTATUS(outcome.wait_status));
  return std::string{"crashed ("} + ::strsignal(WTERMSIG(outcome.wait_status)) + ")";
}

/// The end of what the process printed, such as an uncaught exception's text, as one line.
std::string output_excerpt(std::string_view output) {
  constexpr std::size_t most = 400;
  std::string line;
  for (const char c : output.substr(output.size() - std::min(output.size(), most))) {
    const bool is_blank = static_cast<unsigned char>(c) <= ' ' || c == '\x7f';
    if (!is_blank || (!line.empty() && line.back() != ' ')) line += is_blank ? ' ' : c;
  }
  if (line.ends_with(' ')) line.pop_back();
  return line.empty() ? line : ". It printed: " + line;
}

void throw_unless_passed(const ChildOutcome& outcome, std::chrono::milliseconds timeout) {
  const std::string_view report = outcome.report;
  if (const std::size_t at = report.find(step_refused); at != std::string_view::npos) {
    throw LoadError{std::string{report.substr(at + step_refused.size())}};
  }
  if (report.ends_with(step_passed)) return;

  const std::string end = describe_end(outcome, timeout);
  std::string message = "the process that was to try it " + end + " before it began";
  if (report.ends_with(step_unloading)) {
    message = "it " + end + " while being unloaded in a trial; look at its static destructors";
  } else if (!report.empty()) {
    message = "it " + end + " while being loaded in a trial; look at its static constructors";
  }
  throw LoadError{message + output_excerpt(outcome.output)};
}

}  // namespace

void try_library(const StagedLibrary& library, const std::vector<std::string>& command,
                 std::chrono::milliseconds timeout) {
  std::vector<std::string> words = command;
  words.push_back(library.path());
  try {
    throw_unless_passed(run_child(std::move(words), timeout), timeout);
  } catch (const LoadError& error) {
    throw LoadError{library.display_name() + ": " + error.what()};
  }
}

void run_trial(const std::filesystem::path& copy) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // a library that hangs must not outlive a server that is killed
  const rlimit no_core{};
  ::setrlimit(RLIMIT_CORE, &no_core);

  report_step(step_loading);
  try {
    const ElfFacts facts =
        inspect_elf(checked_fd(::open(copy.c_str(), O_RDONLY | O_CLOEXEC), "cannot read its copy").get());
    const Mapping mapping = map_module(copy, facts.stays_mapped());
    report_step(step_unloading);
    ::dlclose(mapping.handle);
    report_step(step_passed);
  } catch (const LoadError& error) {
    report_step(std::string{step_refused} + error.what());
  } catch (...) {
    std::terminate();  // prints what a static constructor threw
  }
  ::_exit(EXIT_SUCCESS);
}

}  // namespace reeve::loader
