#include "descriptors/source.hpp"

#include <algorithm>

namespace reeve::descriptors {

Source::Source(std::string name, std::string text, SourceRole role)
    : name_(std::move(name)), text_(std::move(text)), role_(role) {
  // Known by its text, since a data source must stay secret when it is given alone and is too broken to have a root.
  if (text_.find("jdbc-driver-params") != std::string::npos) role_ = SourceRole::confidential;
  for (std::size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '\n' || (text_[i] == '\r' && text_[i + 1] != '\n')) {
      line_starts_.push_back(static_cast<std::uint32_t>(i + 1));
    }
  }
}

std::size_t Source::line_number(std::size_t offset) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(line_starts_, offset) - line_starts_.begin());
}

}  // namespace reeve::descriptors
