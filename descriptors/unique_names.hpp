// Refuses a name that is declared twice.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "descriptors/diagnostics.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {

class UniqueNames {
 public:
  // `what` is a literal, such as "servlet".
  UniqueNames(std::string_view what, Diagnostics& diagnostics) : what_(what), diagnostics_(diagnostics) {}

  // Records the name. Reports an error and returns false if it was already recorded.
  bool claim(const Name& name) { return claim(name, name.value); }
  // The same, but two names count as equal if their keys are equal.
  bool claim(const Name& name, const std::string& key) {
    const auto [first, added] = seen_.emplace(key, name.location);
    if (!added) {
      diagnostics_.error(name.location, "duplicate " + std::string{what_} + " " + quote(name.value),
                         "the first is at " + first->second.to_string());
    }
    return added;
  }

  // Calls claim(), and returns the name if it is present and new.
  std::optional<Name> admit(std::optional<Name> name) { return name && claim(*name) ? std::move(name) : std::nullopt; }

 private:
  std::string_view what_;
  Diagnostics& diagnostics_;
  std::map<std::string, Location> seen_;
};

}  // namespace reeve::descriptors
