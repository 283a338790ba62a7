#include "descriptors/spelling.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

// The comparison is quadratic, so only this much of a name takes part.
constexpr std::size_t longest_compared = 100;
// The most pairs of letters that are compared, which is about 2,500 names of 20 letters.
constexpr std::size_t most_effort = 1'000'000;

// Optimal string alignment distance.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> older(right.size() + 1);
  std::vector<std::size_t> previous(right.size() + 1);
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= left.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (left[i - 1] == right[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

Nearest::Nearest(std::string_view written) : written_(lower_case(written.substr(0, longest_compared))) {}

void Nearest::consider(std::string_view known) {
  if (effort_ > most_effort) return;
  const std::string compared = lower_case(known.substr(0, longest_compared));
  const std::size_t at_least = std::max(compared.size(), written_.size()) - std::min(compared.size(), written_.size());
  if (at_least >= distance_) return;
  effort_ += written_.size() * compared.size();
  const std::size_t distance = edit_distance(written_, compared);
  if (distance < distance_) {
    distance_ = distance;
    nearest_ = known;
  }
}

bool Nearest::is_typo() const { return distance_ <= std::min<std::size_t>(2, written_.size() / 4); }

std::string Nearest::suggestion() const {
  if (nearest_.empty()) return {};
  return distance_ <= 1 + written_.size() / 3 ? "did you mean " + nearest_ + "?" : "the nearest name is " + nearest_;
}

}  // namespace reeve::descriptors
