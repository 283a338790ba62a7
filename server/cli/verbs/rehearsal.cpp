// `record` and `rehearse`.

#include "server/rehearsal/rehearsal.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>
#include <sstream>

#include <fmt/format.h>

#include "server/admin/api/replies.hpp"
#include "server/cli/client.hpp"
#include "server/cli/output.hpp"
#include "server/cli/rehearsal_view.hpp"
#include "server/cli/verbs.hpp"
#include "server/deployment/configuration/configuration.hpp"
#include "server/rehearsal/recording_file.hpp"
#include "server/support/errors.hpp"
#include "server/support/files.hpp"

namespace reeve::cli {
namespace {

constexpr std::string_view kinds_to_rehearse = R"(
KIND, NAME and KEY are those of 'reeve config set'. A NAME that is not defined is created. For an application's own
definition NAME may be APP/NAME or APP/MODULE/NAME. There are two more kinds:

  data-source NAME max-capacity=N
  server self-tuning-thread-pool-size-max=N shared-capacity-for-work-managers=N
)";

/// Reads the server's ring in parts, each from where the last has ended.
class RingReader {
 public:
  RingReader(deployment::DomainFolder domain, std::uint64_t from) : domain_(std::move(domain)), next_(from) {}

  rehearsal::Recording next_part() {
    const json::object reply = ask(domain_, "/record", {{"from", next_}});
    if (reply.contains("error")) throw std::runtime_error{text_at(reply, "error")};
    next_ = reply.at("next").to_number<std::uint64_t>();
    std::istringstream text{text_at(reply, "recording")};
    return rehearsal::read_recording(text, "the server's recording");
  }

 private:
  const deployment::DomainFolder domain_;
  std::uint64_t next_;
};

/// Ends early, with what it has, at an interrupt, when the server ends, or at the most tasks that a file may have.
rehearsal::Recording record_for(const Command& command, Duration length) {
  RingReader ring{command.domain(), std::numeric_limits<std::uint64_t>::max()};
  rehearsal::Recording recording = ring.next_part();
  sigset_t interrupts{};
  sigemptyset(&interrupts);
  for (const int signal : {SIGINT, SIGTERM}) sigaddset(&interrupts, signal);
  ::pthread_sigmask(SIG_BLOCK, &interrupts, nullptr);
  if (!command.has("json")) fmt::print(stderr, "Recording for {:g} s. Ctrl-C ends it early.\n", to_seconds(length));

  const TimePoint end = Clock::now() + length;
  try {
    for (bool is_last = false; !is_last;) {
      const Duration pause = std::clamp<Duration>(end - Clock::now(), {}, std::chrono::milliseconds{250});
      const timespec timeout{0, pause / std::chrono::nanoseconds{1}};
      is_last = ::sigtimedwait(&interrupts, nullptr, &timeout) > 0 || Clock::now() >= end;
      rehearsal::Recording part = ring.next_part();
      if (part.server_started != recording.server_started) throw std::runtime_error{"the server has restarted"};
      if (recording.tasks.size() + part.tasks.size() > rehearsal::Recording::most_tasks) {
        throw std::runtime_error{fmt::format("a recording may have {} tasks", rehearsal::Recording::most_tasks)};
      }
      append(recording, std::move(part));
    }
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "reeve: the recording has ended early: {}\n", error.what());
    recording.left_out.emplace_back("The rest of the period that was asked for, since the recording ended early.");
  }
  return recording;
}

/// A mistake in the path must neither cost another file nor come out only after the wait.
void require_place_for_recording(const std::filesystem::path& file) {
  if (const auto folder = absolute(file).parent_path(); !is_directory(folder)) {
    throw std::runtime_error{fmt::format("there is no folder {}", folder.string())};
  }
  if (!exists(file) || (is_regular_file(file) && (is_empty(file) || rehearsal::is_recording(file)))) return;
  throw std::runtime_error{fmt::format("{} exists, and is not a recording, so it is not replaced", file.string())};
}

json::object record(const Command& command) {
  const std::filesystem::path file = command.operands[0];
  const std::optional<double> seconds = command.number("seconds", 3600);
  if (seconds == 0.0) throw UsageError{"--seconds must be more than 0"};
  require_place_for_recording(file);
  rehearsal::Recording recording =
      seconds ? record_for(command, from_seconds(*seconds)) : RingReader{command.domain(), 0}.next_part();
  renumber_keys(recording);
  write_file_atomically(file, write_recording(recording));
  return {{"file", file.string()},
          {"tasks", recording.tasks.size()},
          {"seconds", to_seconds(recording.ended - recording.began)},
          {"lost", recording.lost},
          {"earlier_tasks", recording.earlier_tasks}};
}

std::string show_recorded(const json::object& reply) {
  std::string text = fmt::format("{} has {} from {}.\n", cell(reply.at("file")),
                                 rehearsal::tasks_text(reply.at("tasks").to_number<std::uint64_t>()),
                                 span_text(1000 * reply.at("seconds").to_number<double>()));
  if (reply.at("lost") != 0)
    text += fmt::format("{} more of that period were lost before they could be read.\n", cell(reply.at("lost")));
  if (reply.at("earlier_tasks") != 0) {
    text += fmt::format("The server no longer has {} earlier ones. --seconds records a longer period.\n",
                        cell(reply.at("earlier_tasks")));
  }
  return text;
}

rehearsal::Recording read_recording_file(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) throw_errno("cannot read " + path);
  if (std::filesystem::is_directory(path)) throw std::runtime_error{path + " is a folder, not a recording"};
  return rehearsal::read_recording(file, path);
}

descriptors::Domain read_other_config(const std::string& path, const std::optional<std::string>& server,
                                      descriptors::Diagnostics& diagnostics) {
  if (!std::filesystem::exists(path)) throw std::runtime_error{"there is no file " + path};
  descriptors::Domain domain = descriptors::read_domain(path, deployment::domain_options(server, true), diagnostics);
  deployment::require_no_errors(diagnostics, "nothing was rehearsed");
  return domain;
}

/// Throws UsageError.
rehearsal::Question question_in(const Command& command) try {
  rehearsal::Question question{.cpus = command.number("cpus", 4096), .load = command.number("load", 100).value_or(1)};
  if (question.load < 0.01 || question.cpus.value_or(1) < 0.01)
    throw UsageError{"--load and --cpus must be at least 0.01"};
  if (command.value("server") && !command.value("config")) throw UsageError{"--server is only for --config"};
  for (const std::string& text : command.values("set")) question.edits.push_back(rehearsal::parse_edit(text));
  if (const auto text = command.value("vary")) question.variations = values_in_range(rehearsal::parse_edit(*text));
  return question;
} catch (const std::runtime_error& error) {
  throw UsageError{error.what()};
}

json::object rehearse(const Command& command) {
  rehearsal::Question question = question_in(command);
  rehearsal::lower_own_priority();
  const rehearsal::Recording recording =
      command.operands.empty() ? RingReader{command.domain(), 0}.next_part() : read_recording_file(command.operands[0]);
  return admin::attempt([&](descriptors::Diagnostics& diagnostics) {
    if (const auto path = command.value("config")) {
      question.domain = read_other_config(*path, command.value("server"), diagnostics);
    }
    return rehearsal::rehearse(recording, question);
  });
}

}  // namespace

std::vector<Verb> rehearsal_verbs() {
  return {{"record",
           "FILE",
           "Save the server's recent tasks, to rehearse with",
           {{"seconds", "N", "save those of the next N seconds instead, up to 3600"}},
           record,
           show_recorded},
          {"rehearse",
           "[FILE]",
           "Show what a change would have done to a recording, or to the server's recent tasks",
           {{"set", "'KIND NAME KEY=VALUE'...", "try this setting"},
            {"config", "FILE", "try this config.xml"},
            {"server", "NAME", "which of its servers to try, if it has several"},
            {"vary", "'KIND NAME KEY=A..B'", "try up to 20 values of one setting, and print a row for each"},
            {"load", "X", "try X times the traffic, up to 100"},
            {"cpus", "N", "try a machine with N such CPUs"}},
           rehearse,
           show_rehearsal,
           kinds_to_rehearse}};
}

}  // namespace reeve::cli
