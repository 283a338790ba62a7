// Finds what a misspelt name was meant to be.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace reeve::descriptors {

// Finds the known name that is nearest to a misspelt one: call consider() for each known name. Case is ignored, and two
// swapped letters count as one edit. It stops comparing after a few thousand names, which bounds the time.
class Nearest {
 public:
  explicit Nearest(std::string_view written);

  void consider(std::string_view known);

  const std::string& name() const { return nearest_; }
  // True if the nearest name is so near that the written one is probably a typo of it.
  bool is_typo() const;
  // "did you mean X?" when it is plausible, else "the nearest name is X"; empty when nothing was considered.
  std::string suggestion() const;

 private:
  std::string written_;
  std::string nearest_;
  std::size_t distance_ = std::string::npos;
  std::size_t effort_ = 0;
};

// The suggestion from among the names of these items.
template <typename Items>
std::string suggest_among(std::string_view written, const Items& items) {
  Nearest nearest{written};
  for (const auto& item : items) nearest.consider(item.name);
  return nearest.suggestion();
}

// The same, among their JNDI names too.
template <typename Resources>
std::string suggest_resource(std::string_view written, const Resources& resources) {
  Nearest nearest{written};
  for (const auto& resource : resources) {
    nearest.consider(resource.name);
    for (const std::string& name : resource.jndi_names) nearest.consider(name);
  }
  return nearest.suggestion();
}

}  // namespace reeve::descriptors
