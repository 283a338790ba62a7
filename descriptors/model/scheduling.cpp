#include "descriptors/model/scheduling.hpp"

#include <algorithm>
#include <array>

namespace reeve::descriptors {
namespace {

// In the order of Kind.
constexpr std::array<std::string_view, 7> kind_elements{"work-manager",
                                                        "fair-share-request-class",
                                                        "response-time-request-class",
                                                        "context-request-class",
                                                        "min-threads-constraint",
                                                        "max-threads-constraint",
                                                        "capacity"};

}  // namespace

std::string_view element_name(Kind kind) { return kind_elements.at(static_cast<std::size_t>(kind)); }

std::optional<Kind> kind_of_element(std::string_view element) {
  const auto* found = std::ranges::find(kind_elements, element);
  if (found == kind_elements.end()) return std::nullopt;
  return static_cast<Kind>(found - kind_elements.begin());
}

}  // namespace reeve::descriptors
