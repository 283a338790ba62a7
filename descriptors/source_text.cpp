#include "descriptors/source_text.hpp"

#include <algorithm>

namespace reeve::descriptors {
namespace {

constexpr std::size_t counted_block = 1024;

}  // namespace

SourceText::SourceText(std::string name, std::string text, SourceRole role)
    : name_(std::move(name)), text_(std::move(text)), role_(role) {
  // A data source may hold a password. It is recognised by its text, because a malformed file has no root element to
  // recognise it by.
  if (text_.find("jdbc-driver-params") != std::string::npos) role_ = SourceRole::confidential;
  std::uint32_t characters = 0;
  for (std::size_t i = 0; i <= text_.size(); ++i) {
    if (i % counted_block == 0) characters_before_block_.push_back(characters);
    if (starts_character(text_[i])) ++characters;
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) {
      line_starts_.push_back(static_cast<std::uint32_t>(i + 1));
    }
  }
}

std::size_t SourceText::line_number(std::size_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

std::size_t SourceText::line_end(std::size_t offset) const {
  const std::size_t line = line_number(offset);
  if (line == line_starts_.size()) return text_.size();
  const std::size_t next = line_starts_[line];
  return next - (std::string_view{text_}.substr(0, next).ends_with("\r\n") ? 2 : 1);
}

std::size_t SourceText::count_characters(std::size_t begin, std::size_t end) const {
  return characters_before(std::min(end, text_.size())) - characters_before(begin);
}

std::size_t SourceText::characters_before(std::size_t offset) const {
  const std::size_t into_block = offset % counted_block;
  const std::string_view rest = std::string_view{text_}.substr(offset - into_block, into_block);
  return characters_before_block_[offset / counted_block] +
         static_cast<std::size_t>(std::ranges::count_if(rest, starts_character));
}

}  // namespace reeve::descriptors
