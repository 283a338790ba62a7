// The servlets or beans of a module, by name, while its descriptors are merged.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "descriptors/spelling.hpp"
#include "descriptors/unique_names.hpp"

namespace reeve::descriptors::weblogic {

// A component that is returned stays valid until the next is added.
template <typename Component>
class ComponentList {
 public:
  // `what` is a literal.
  ComponentList(std::string_view what, std::vector<Component>& components, Diagnostics& diagnostics)
      : what_(what), components_(components), diagnostics_(diagnostics), declared_(what, diagnostics) {}

  // Null when the name is missing or taken.
  Component* declare(const std::optional<Name>& name) {
    if (!name || !declared_.claim(*name)) return nullptr;
    ++declared_count_;
    return &add(*name, true);
  }

  // Returns the component of this name. If none is declared, adds one, which the library is then expected to register.
  Component& mention(const Name& name) {
    if (const auto found = positions_.find(name.value); found != positions_.end()) return components_[found->second];
    // A search for a typo compares all the declared names, so stop once no more warnings would be shown.
    if (components_.size() - declared_count_ <= Diagnostics::limit) {
      Nearest nearest{name.value};
      for (std::size_t i = 0; i < declared_count_; ++i) nearest.consider(components_[i].name);
      if (nearest.is_typo()) {
        diagnostics_.warning(name.location, "no " + std::string{what_} + " is declared as " + quote(name.value),
                             nearest.suggestion());
      }
    }
    return add(name, false);
  }

 private:
  Component& add(const Name& name, bool declared) {
    positions_.emplace(name.value, components_.size());
    return components_.emplace_back(
        Component{.name = name.value, .location = name.location, .class_name = name.value, .declared = declared});
  }

  std::string_view what_;
  std::vector<Component>& components_;
  Diagnostics& diagnostics_;
  UniqueNames declared_;
  std::size_t declared_count_ = 0;  // the declared components are at the front of the list
  std::map<std::string, std::size_t> positions_;
};

}  // namespace reeve::descriptors::weblogic
