// The shapes that the control API's replies have in common. The verbs that work without a server use them too.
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

/// Throws unless `text` is a JSON object. Its strings may hold any bytes, because
/// a path, a message or a bean's argument need not be UTF-8.
json::object parse_object(std::string_view text);

/// Returns the reply of `action`, or a reply with an `error` if it throws. If it gave diagnostics, the reply has them
/// as a list under `diagnostics` and as text under `report`.
json::object attempt(const std::function<json::object(descriptors::Diagnostics&)>& action);

json::object to_json(const deployment::Changes& changes);
json::object to_json(const std::vector<descriptors::ConfigEntry>& entries);

/// Reads the request's `action`, `kind`, `name` and `settings`. Throws if they are not valid.
deployment::ConfigEdit config_edit_from(const json::object& request);

/// The kind that this element of config.xml declares. Throws for any other name, and lists the valid ones.
descriptors::Kind kind_named(std::string_view element);

/// A request's fields. Each getter throws an error that names the key if the value has another type.
class RequestFields {
 public:
  explicit RequestFields(const json::object& object) : object_(object) {}

  bool has(std::string_view key) const { return object_.contains(key); }
  std::string text(std::string_view key) const;
  std::vector<std::string> texts(std::string_view key) const;
  std::vector<int> integers(std::string_view key) const;
  bool flag(std::string_view key) const;
  std::optional<Duration> seconds(std::string_view key) const;
  std::optional<int> positive_number(std::string_view key) const;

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
