#include "modules/loader/trial.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include <reeve/detail/wire.hpp>

#include "modules/loader/child_process.hpp"
#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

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

struct LastStep {
  TrialStep step{};
  std::string text;
};

LastStep last_step_of(std::string_view report) try {
  LastStep last;
  for (wire::Reader steps{report}; !steps.at_end();) last = {steps.next<TrialStep>(), steps.next<std::string>()};
  return last;
} catch (const std::runtime_error&) {
  return {TrialStep::needs_the_server};  // the list of components is longer than a pipe holds
}

/// Returns the last step if the process has ended in order, and throws otherwise.
LastStep judge_outcome(const ChildOutcome& outcome, std::chrono::milliseconds timeout) {
  LastStep last = last_step_of(outcome.report);
  const auto failure = [&](std::string_view subject, std::string_view when) {
    return LoadError{std::string{subject} + describe_end(outcome, timeout) + std::string{when} +
                     output_excerpt(outcome.output)};
  };
  switch (last.step) {
    case TrialStep::passed:
    case TrialStep::registered:
    case TrialStep::needs_the_server: return last;
    case TrialStep::refused: throw LoadError{last.text};
    case TrialStep::register_threw: throw LoadError{"REEVE_MODULE threw: " + last.text};
    case TrialStep::loading: throw failure("it ", " while being loaded in a trial; look at its static constructors");
    case TrialStep::registering: throw failure("its REEVE_MODULE ", " in a trial");
    case TrialStep::unloading: throw failure("it ", " while being unloaded in a trial; look at its static destructors");
  }
  throw failure("the process that was to try it ", " before it began");
}

/// `registration` is the end of the request: whether to run REEVE_MODULE, and with what.
LastStep spawn_trial(const StagedLibrary& library, std::vector<std::string> command, const std::string& registration,
                     std::chrono::milliseconds timeout) try {
  command.push_back(library.path());
  const Retention& retention = library.retention();
  const std::string request = wire::pack(retention.keeps_module, retention.kept_libraries) + registration;
  return judge_outcome(run_child(std::move(command), request, timeout), timeout);
} catch (const LoadError& error) {
  throw LoadError{library.display_name() + ": " + error.what()};
}

}  // namespace

void try_library(const StagedLibrary& library, const std::vector<std::string>& command,
                 std::chrono::milliseconds timeout) {
  spawn_trial(library, command, wire::pack(false), timeout);
}

std::optional<std::string> try_registration(const StagedLibrary& library, const std::vector<std::string>& command,
                                            const std::vector<std::pair<std::string, std::string>>& context_parameters,
                                            std::chrono::milliseconds timeout) {
  LastStep last = spawn_trial(library, command, wire::pack(true, context_parameters), timeout);
  return last.step == TrialStep::registered ? std::optional{std::move(last.text)} : std::nullopt;
}

}  // namespace reeve::loader
