// Items in the order in which they were declared, found by name without a search.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "descriptors/text.hpp"

namespace reeve::descriptors {

// Where a name is repeated, the first item keeps it.
template <typename Item>
class NamedList {
 public:
  using value_type = Item;

  void push_back(Item item) {
    by_name_.emplace(item.name, items_.size());
    if constexpr (requires { item.jndi_names; }) {
      for (const std::string& name : item.jndi_names) by_jndi_name_.emplace(jndi_key(name), items_.size());
    }
    items_.push_back(std::move(item));
  }

  // Both give null when there is none.
  const Item* named(std::string_view name) const { return item_in(by_name_, name); }
  const Item* by_any_name(std::string_view name) const {
    const Item* item = named(name);
    return item != nullptr ? item : item_in(by_jndi_name_, jndi_key(name));
  }

  auto begin() const { return items_.begin(); }
  auto end() const { return items_.end(); }
  bool empty() const { return items_.empty(); }
  std::size_t size() const { return items_.size(); }
  const Item& at(std::size_t position) const { return items_.at(position); }

  bool operator==(const NamedList& other) const { return items_ == other.items_; }

 private:
  using Positions = std::map<std::string, std::size_t, std::less<>>;

  const Item* item_in(const Positions& positions, std::string_view name) const {
    const auto found = positions.find(name);
    return found == positions.end() ? nullptr : &items_[found->second];
  }

  std::vector<Item> items_;
  Positions by_name_;
  Positions by_jndi_name_;
};

}  // namespace reeve::descriptors
