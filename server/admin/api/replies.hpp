// The shapes that the control API's replies have in common. The verbs that work without a server give the same.
#pragma once

#include <functional>
#include <string_view>

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

#include "descriptors/config_editor.hpp"
#include "descriptors/diagnostics.hpp"
#include "server/deployment/configuration/changes.hpp"
#include "server/deployment/configuration/config_file.hpp"

namespace reeve::admin {

namespace json = boost::json;

/// Strings are bytes: a path, a message or a bean's argument need not be UTF-8.
json::object parse_object(std::string_view text);

/// What `action` returns, or `error` for what it throws. Diagnostics are added as `diagnostics`, and as they are
/// printed under `report`.
json::object attempt(const std::function<json::object(descriptors::Diagnostics&)>& action);

json::object to_json(const deployment::Changes& changes);
json::object to_json(const std::vector<descriptors::ConfigEntry>& entries);

/// From `action`, `kind`, `name` and `settings`. Throws.
deployment::ConfigEdit config_edit_from(const json::object& request);

/// The kind of this element of config.xml. Throws, with the list of them.
descriptors::Kind kind_named(std::string_view element);

/// A request's fields. Each throws, naming the key, if the value has another type.
class RequestFields {
 public:
  explicit RequestFields(const json::object& object) : object_(object) {}

  bool has(std::string_view key) const { return object_.contains(key); }
  std::string text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  bool flag(std::string_view key) const;
  std::optional<Duration> seconds(std::string_view key) const;

 private:
  const json::object& object_;
};

template <typename Range, typename Convert>
json::array array_of(const Range& items, Convert convert) {
  json::array array;
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

inline json::array array_of(const std::vector<std::string>& texts) {
  return array_of(texts, [](std::string_view text) { return json::value(text); });
}

template <typename Value>
json::value or_null(const std::optional<Value>& value) {
  return value ? json::value(*value) : json::value();
}

}  // namespace reeve::admin
