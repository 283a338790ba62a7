#include "server/rehearsal/recording_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <fstream>
#include <iterator>
#include <limits>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/rehearsal/recording_header.hpp"

namespace reeve::rehearsal {
namespace {

using scheduler::Limit;
using scheduler::Refusal;
using scheduler::TaskRecord;

constexpr std::string_view format_name = "reeve-recording";
constexpr std::uint64_t format_version = 1;
constexpr std::size_t longest_header = std::size_t{64} << 20U;
constexpr std::size_t longest_other_line = 1024;

// The bits of a task's flags.
constexpr unsigned request_bit = 1;
constexpr unsigned deferred_bit = 2;
constexpr unsigned shared_lease_bit = 4;

template <typename Record>
auto spans_of(Record& task) {
  return std::array{&task.wait,      &task.run,        &task.cpu,          &task.blocked,
                    &task.work_wait, &task.lease_wait, &task.before_lease, &task.lease_held};
}

void write_task(std::string& text, const TaskRecord& task) {
  const auto out = std::back_inserter(text);
  const unsigned flags = (task.is_request ? request_bit : 0) | (task.is_deferred ? deferred_bit : 0) |
                         (task.can_share_lease ? shared_lease_bit : 0);
  fmt::format_to(out, "{} {} {} {} {} {} {} {}", microseconds_of(task.arrival), task.origin,
                 task.refusal ? name_of(*task.refusal) : "completed", name_of(task.held_by), flags, task.serial,
                 task.scheduled_by, task.data_source);
  for (const auto* span : spans_of(task)) text.append(" ").append(fmt::format_int{span->count()}.c_str());
  for (const std::uint32_t key : task.keys) text.append(" ").append(fmt::format_int{key}.c_str());
  text += '\n';
}

/// The words of one line. `what` names a word in an error.
class Words {
 public:
  explicit Words(std::string_view line) : rest_(line) {}

  std::string_view next() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
    const std::string_view word = rest_.substr(0, rest_.find(' '));
    rest_.remove_prefix(word.size());
    return word;
  }

  template <typename Number = std::uint64_t>
  Number number(std::string_view what, std::uint64_t most = std::numeric_limits<Number>::max()) {
    const std::string_view word = next();
    Number value = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
    return error == std::errc{} && end == word.end() && value <= most ? value : throw mistake(what, word);
  }

  /// The value up to `last` whose name_of() is `word`.
  template <typename Enum>
  static Enum named(std::string_view word, std::string_view what, Enum last) {
    for (int value = 0; value <= static_cast<int>(last); ++value) {
      if (name_of(static_cast<Enum>(value)) == word) return static_cast<Enum>(value);
    }
    throw mistake(what, word);
  }

  void require_end() {
    if (const std::string_view word = next(); !word.empty()) throw mistake("end of the line", word);
  }

 private:
  static std::runtime_error mistake(std::string_view what, std::string_view word) {
    return std::runtime_error{word.empty() ? fmt::format("the line ends before its {}", what)
                                           : fmt::format("{} is not a valid {}", descriptors::quote(word), what)};
  }

  std::string_view rest_;
};

TaskRecord read_task(Words words, const Recording& recording) {
  TaskRecord task{.arrival = time_at(words.number("arrival", microseconds_of(recording.ended)))};
  task.origin = words.number<std::uint32_t>("origin");
  if (task.origin >= recording.origins.size()) throw std::runtime_error{"the header does not have the task's origin"};
  if (const std::string_view outcome = words.next(); outcome != "completed") {
    task.refusal = Words::named(outcome, "outcome", Refusal::stopped);
  }
  task.held_by = Words::named(words.next(), "limit", Limit::data_source);
  const auto flags = words.number("set of flags", request_bit | deferred_bit | shared_lease_bit);
  task.is_request = (flags & request_bit) != 0;
  task.is_deferred = (flags & deferred_bit) != 0;
  task.can_share_lease = (flags & shared_lease_bit) != 0;
  task.serial = words.number("serial number");
  task.scheduled_by = words.number("serial number");
  task.data_source = words.number<std::uint16_t>("data source", recording.data_sources.size());
  for (auto* span : spans_of(task)) *span = scheduler::ShortSpan{words.number<std::uint32_t>("time")};
  for (std::uint32_t& key : task.keys) key = words.number<std::uint32_t>("key");
  words.require_end();
  return task;
}

class Lines {
 public:
  explicit Lines(std::istream& input) : input_(input) {}

  std::size_t number() const { return number_; }

  /// The result is valid until the next call.
  std::string_view next(std::size_t longest) {
    ++number_;
    line_.clear();
    std::streambuf& bytes = *input_.rdbuf();
    int byte = bytes.sbumpc();
    for (; byte != '\n' && byte != EOF && line_.size() < longest; byte = bytes.sbumpc())
      line_ += static_cast<char>(byte);
    if (line_.ends_with('\r')) line_.pop_back();
    is_whole_ = byte == '\n';
    is_at_end_ = byte == EOF;
    return line_;
  }

  void require_whole() const {
    if (is_at_end_) throw std::runtime_error{"the file ends here, so it has been cut short"};
    if (!is_whole_) throw std::runtime_error{"the line is too long"};
  }

  bool has_only_blanks_left() { return (input_ >> std::ws).eof(); }

 private:
  std::istream& input_;
  std::string line_;
  std::size_t number_ = 0;
  bool is_whole_ = false;
  bool is_at_end_ = false;
};

void read_first_line(std::string_view line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  Words words{line.substr(line.starts_with(byte_order_mark) ? byte_order_mark.size() : 0)};
  if (words.next() != format_name) throw std::runtime_error{"this is not a file that 'reeve record' has written"};
  if (const auto version = words.number("version"); version != format_version) {
    throw std::runtime_error{
        fmt::format("its format has version {}, and this release reads only version {}", version, format_version)};
  }
}

Recording read_lines(Lines& lines) {
  read_first_line(lines.next(longest_other_line));
  const std::string_view header = lines.next(longest_header);
  lines.require_whole();
  Recording recording = read_header(header);

  std::string_view line = lines.next(longest_other_line);
  for (; !line.starts_with("end "); line = lines.next(longest_other_line)) {
    lines.require_whole();
    if (recording.tasks.size() == Recording::most_tasks) {
      throw std::runtime_error{fmt::format("a recording may have {} tasks", Recording::most_tasks)};
    }
    recording.tasks.push_back(read_task(Words{line}, recording));
  }
  if (const auto count = Words{line.substr(4)}.number("count"); count != recording.tasks.size()) {
    throw std::runtime_error{fmt::format("it should have {} tasks, but has {}", count, recording.tasks.size())};
  }
  if (!lines.has_only_blanks_left()) throw std::runtime_error{"more follows the end of the recording"};
  return recording;
}

}  // namespace

std::string write_recording(const Recording& recording) {
  std::string text = fmt::format("{} {}\n{}\n", format_name, format_version, write_header(recording));
  for (const TaskRecord& task : recording.tasks) write_task(text, task);
  return text.append(fmt::format("end {}\n", recording.tasks.size()));
}

bool is_recording(const std::filesystem::path& file) {
  std::ifstream input{file};
  return Lines{input}.next(longest_other_line).starts_with(format_name);
}

Recording read_recording(std::istream& input, std::string_view name) {
  Lines lines{input};
  try {
    return read_lines(lines);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{fmt::format("{}:{}: {}", name, lines.number(), error.what())};
  }
}

}  // namespace reeve::rehearsal
