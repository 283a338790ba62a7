// The input is read as a recording's file, which is then rehearsed. Its first line is also read as an edit.
#include <chrono>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>

#include "server/rehearsal/edit.hpp"
#include "server/rehearsal/recording_file.hpp"
#include "server/rehearsal/replay.hpp"
#include "server/rehearsal/setup.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

rehearsal::Recording recording_in(std::string_view text) {
  std::istringstream input{std::string{text}};
  return rehearsal::read_recording(input, "it");
}

/// A replay takes a step for every few milliseconds in which a task runs, so long tasks would only slow the fuzzer.
bool is_quick_to_replay(const rehearsal::Recording& recording) {
  Duration all{};
  for (const scheduler::TaskRecord& task : recording.tasks) all += Duration{task.cpu} + task.blocked + task.lease_wait;
  return all < std::chrono::seconds{5} && recording.setup.cpus >= 1;
}

void check_file(std::string_view text) try {
  const rehearsal::Recording recording = recording_in(text);
  const std::string written = write_recording(recording);
  require(write_recording(recording_in(written)) == written, "a recording reads back as it was written");
  if (!is_quick_to_replay(recording)) return;

  const rehearsal::Traffic traffic{recording};
  const rehearsal::ReplayResult result = replay(traffic, recording.setup, 1);
  std::size_t ended = 0;
  for (const auto& [name, summary] : result.summaries) ended += summary.all.completed + summary.all.refused;
  require(ended >= traffic.arrivals().size() || !result.warnings.empty(), "a replay loses no task");
} catch (const std::runtime_error& error) {
  require(error.what()[0] != '\0', "a refusal says why");
}

void check_edit(std::string_view text) try {
  constexpr std::string_view domain =
      "<domain><self-tuning><work-manager><name>api</name></work-manager></self-tuning></domain>";
  rehearsal::Setup setup{.scopes = {{.text = std::string{domain}}}, .data_sources = {{.name = "Db"}}};
  const rehearsal::Edit edit = rehearsal::parse_edit(std::string{text});
  const bool is_range = text.find("..") != std::string_view::npos;
  const std::vector<rehearsal::Edit> edits = is_range ? values_in_range(edit) : std::vector{edit};
  require(!edits.empty() && edits.size() <= 20, "a range has up to 20 values");
  apply_edits(setup, edits, {});
  const rehearsal::ResolvedSetup resolved{setup};
} catch (const std::runtime_error& error) {
  require(error.what()[0] != '\0', "a refusal says why");
}

}  // namespace

void check(std::string_view input) {
  check_file(input);
  check_edit(pieces_of(input, '\n').front());
}

}  // namespace reeve::fuzz
