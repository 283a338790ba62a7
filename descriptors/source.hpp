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

class Source {
 public:
  // `text` is UTF-8.
  Source(std::string name, std::string text, SourceRole role);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }
  SourceRole role() const { return role_; }

  // From 1. LF, CRLF and CR each end a line.
  std::size_t line_number(std::size_t offset) const;
  std::size_t line_start(std::size_t offset) const { return line_starts_[line_number(offset) - 1]; }

 private:
  std::string name_;
  std::string text_;
  SourceRole role_;
  std::vector<std::uint32_t> line_starts_{0};
};

}  // namespace reeve::descriptors
