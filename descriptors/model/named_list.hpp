// Items in the order in which they were declared, which can be found by name without a search.
//
// This is the one rule by which descriptors, lookups and verbs find a data source, queue, topic or connection factory:
//
// 1. the item that has exactly that name;
// 2. else the item that has it as a JNDI name, where a dot and a slash mean the same;
// 3. else the item whose name it is once its dots are read as slashes.
#pragma once

#include <cstddef>
#include <map>
#include <stdexcept>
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
    if (const Item* item = named(name)) return item;
    const std::string key = jndi_key(name);
    const Item* item = item_in(by_jndi_name_, key);
    return item != nullptr ? item : named(key);
  }

  // Like push_back(), but throws std::invalid_argument if one of the item's names would find another item, or the
  // other way round. `kinds` names the items in the error, as in "data sources".
  void add_unique(Item item, std::string_view kinds) {
    const auto refuse_if_taken = [&](const Item* other, const std::string& name) {
      if (other == nullptr) return;
      throw std::invalid_argument{"the " + std::string{kinds} + " " + other->name + " and " + item.name +
                                  " are both called " + name};
    };
    const Item* bound = item_in(by_jndi_name_, jndi_key(item.name));
    refuse_if_taken(named(item.name), item.name);
    if (bound != nullptr && contains(bound->jndi_names, item.name)) refuse_if_taken(bound, item.name);
    for (const std::string& name : item.jndi_names) {
      refuse_if_taken(named(name), name);
      refuse_if_taken(item_in(by_jndi_name_, jndi_key(name)), name);
    }
    push_back(std::move(item));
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
