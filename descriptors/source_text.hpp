// The text of one descriptor, kept so that a Location can give its line and show it. Immutable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace reeve::descriptors {

enum class SourceRole : std::uint8_t {
  descriptor,
  plan,
  confidential,  // no line of it is ever shown
};

class SourceText {
 public:
  // `text` is UTF-8.
  SourceText(std::string name, std::string text, SourceRole role);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  SourceRole role() const { return role_; }

  // From 1. LF, CRLF and CR each end a line.
  std::size_t line_number(std::size_t offset) const;
  std::size_t line_start(std::size_t offset) const { return line_starts_[line_number(offset) - 1]; }
  // Where its line break is, or the end of the text.
  std::size_t line_end(std::size_t offset) const;
  // Counts the characters between two offsets. The time is bounded, even if the whole file is on one line.
  std::size_t count_characters(std::size_t begin, std::size_t end) const;

 private:
  std::size_t characters_before(std::size_t offset) const;

  std::string name_;
  std::string text_;
  SourceRole role_;
  std::vector<std::uint32_t> line_starts_{0};
  std::vector<std::uint32_t> characters_before_block_;
};

inline bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

}  // namespace reeve::descriptors
