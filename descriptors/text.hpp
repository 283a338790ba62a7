// Small operations on names and values. Pure functions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

namespace reeve::descriptors {

// Also trims no-break spaces, which come with text pasted from web pages.
std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
// The trimmed pieces, without the empty ones.
std::vector<std::string> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& pieces, std::string_view separator = ", ");
// In single quotes, cut short and with control characters escaped: fit for a message.
std::string quote(std::string_view text);
// A token of RFC 9110: a method, or the name of a header or cookie.
bool is_http_token(std::string_view text);
// The form in which JNDI names are compared. As in WebLogic, jdbc.orders and jdbc/orders are the same name.
std::string jndi_key(std::string_view name);

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

// The item that has this name, or null.
template <typename Item>
const Item* find_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace reeve::descriptors
