#include "descriptors/location.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "descriptors/source_text.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

constexpr std::size_t whole_file = std::string::npos;
// A line is searched for secrets each time that it is shown, so a very long one is not shown at all.
constexpr std::size_t longest_line_shown = std::size_t{64} << 10U;

bool could_hold_secret(std::string_view line) {
  static constexpr std::array<std::string_view, 6> signs{"password", "phrase", "credential",
                                                         "secret",   "jdbc:",  "nats-url"};
  const std::string lower = lower_case(line);
  return std::ranges::any_of(signs, [&](std::string_view sign) { return lower.find(sign) != std::string::npos; });
}

}  // namespace

Location::Location(std::string file)
    : source_(std::make_shared<const SourceText>(std::move(file), "", SourceRole::descriptor)), offset_(whole_file) {}

std::string Location::file() const { return source_ ? source_->name() : std::string{}; }

int Location::line() const {
  return source_ && offset_ != whole_file ? static_cast<int>(source_->line_number(offset_)) : 0;
}

int Location::column() const {
  if (line() == 0) return 0;
  return static_cast<int>(source_->count_characters(source_->line_start(offset_), offset_)) + 1;
}

bool Location::from_plan() const { return source_ && source_->role() == SourceRole::plan; }

std::string Location::to_string() const { return line() == 0 ? file() : fmt::format("{}:{}", file(), line()); }

std::string Location::excerpt() const {
  if (line() == 0 || source_->role() == SourceRole::confidential) return {};
  const std::string_view text = source_->text();
  const std::size_t offset = std::min(offset_, text.size());
  std::size_t begin = source_->line_start(offset);
  std::size_t end = std::max(source_->line_end(offset), offset);
  if (begin == end || end - begin > longest_line_shown || could_hold_secret(text.substr(begin, end - begin))) return {};

  // A whole file may be on one line, so show only the text near the caret.
  constexpr std::size_t margin = 100;
  if (offset - begin > margin) begin = offset - margin;
  if (end - offset > margin) end = offset + margin;
  while (begin < offset && !starts_character(text[begin])) ++begin;
  while (end < text.size() && !starts_character(text[end])) ++end;

  std::string shown{text.substr(begin, end - begin)};
  std::ranges::replace_if(shown, [](char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }, ' ');
  const std::string padding(source_->count_characters(begin, offset), ' ');
  return fmt::format("{:>5} | {}\n      | {}^\n", line(), shown, padding);
}

}  // namespace reeve::descriptors
