#include "server/admin/api/replies.hpp"

#include <stdexcept>

#include <boost/json/parse.hpp>
#include <fmt/format.h>

#include "descriptors/explain.hpp"
#include "descriptors/text.hpp"
#include "server/support/errors.hpp"

namespace reeve::admin {
namespace {

std::runtime_error wrong_field(std::string_view key, std::string_view wanted) {
  return std::runtime_error{fmt::format("the request's '{}' must be {}", key, wanted)};
}

}  // namespace

json::object parse_object(std::string_view text) {
  json::parse_options options;
  options.allow_invalid_utf8 = true;
  json::error_code error;
  json::value value = json::parse(text, error, {}, options);
  if (error || !value.is_object()) throw std::runtime_error{"this is not a JSON object: " + descriptors::quote(text)};
  return std::move(value.get_object());
}

json::object attempt(const std::function<json::object(descriptors::Diagnostics&)>& action) {
  descriptors::Diagnostics diagnostics;
  json::object reply;
  try {
    reply = action(diagnostics);
  } catch (const std::exception& error) {
    reply["error"] = text_of(error);
  }
  if (const std::string report = diagnostics.to_string(); !report.empty()) {
    reply.emplace("diagnostics", descriptors::diagnostics_json(diagnostics));
    reply["report"] = report;
  }
  return reply;
}

json::object to_json(const deployment::Changes& changes) {
  const auto move_json = [](const deployment::Move& move) {
    return json::object{{"application", move.application},
                        {"module", move.module},
                        {"component", move.component},
                        {"from", move.from},
                        {"to", move.to}};
  };
  return {{"changed", array_of(changes.changed)},
          {"moves", array_of(changes.moves, move_json)},
          {"need_restart", array_of(changes.need_restart)}};
}

json::object to_json(const std::vector<descriptors::ConfigEntry>& entries) {
  const auto entry_json = [](const descriptors::ConfigEntry& entry) {
    json::object settings;
    for (const auto& [key, value] : entry.settings) settings[key] = value;
    return json::object{
        {"kind", element_name(entry.kind)}, {"name", entry.name}, {"line", entry.line}, {"settings", settings}};
  };
  return {{"entries", array_of(entries, entry_json)}};
}

descriptors::Kind kind_named(std::string_view element) {
  if (const auto kind = descriptors::kind_of_element(element)) return *kind;
  std::vector<std::string> known{std::string{element_name(descriptors::Kind::work_manager)}};
  for (const auto kind : descriptors::class_kinds) known.emplace_back(element_name(kind));
  for (const auto kind : descriptors::constraint_kinds) known.emplace_back(element_name(kind));
  throw std::runtime_error{fmt::format("{} is not one of {}", descriptors::quote(element), descriptors::join(known))};
}

deployment::ConfigEdit config_edit_from(const json::object& request) {
  using Action = deployment::ConfigEdit::Action;
  const RequestFields fields{request};
  const std::string action = fields.text("action");
  if (action == "rollback") return {.action = Action::roll_back};
  if (action != "create" && action != "set" && action != "delete") {
    throw wrong_field("action", "create, set, delete or rollback");
  }
  if (action != "set" && fields.has("application")) throw wrong_field("action", "set, since it names an application");
  const Action with_settings = action == "create" ? Action::create : Action::set;
  return {action == "delete" ? Action::remove : with_settings, kind_named(fields.text("kind")), fields.text("name"),
          fields.texts("settings"), fields.has("application") ? fields.text("application") : ""};
}

std::string RequestFields::text(std::string_view key) const {
  const json::value* value = object_.if_contains(key);
  if (value == nullptr || !value->is_string()) throw wrong_field(key, "a string");
  return std::string{value->get_string()};
}

std::vector<std::string> RequestFields::texts(std::string_view key) const {
  const json::value* value = object_.if_contains(key);
  if (value == nullptr) return {};
  if (!value->is_array()) throw wrong_field(key, "an array of strings");
  std::vector<std::string> all;
  for (const json::value& each : value->get_array()) {
    if (!each.is_string()) throw wrong_field(key, "an array of strings");
    all.emplace_back(each.get_string());
  }
  return all;
}

std::vector<int> RequestFields::integers(std::string_view key) const {
  const json::value* value = object_.if_contains(key);
  if (value == nullptr || !value->is_array()) throw wrong_field(key, "an array of whole numbers");
  std::vector<int> all;
  for (const json::value& each : value->get_array()) {
    json::error_code error;
    all.push_back(each.to_number<int>(error));
    if (error) throw wrong_field(key, "an array of whole numbers");
  }
  return all;
}

bool RequestFields::flag(std::string_view key) const {
  const json::value* value = object_.if_contains(key);
  if (value != nullptr && !value->is_bool()) throw wrong_field(key, "true or false");
  return value != nullptr && value->get_bool();
}

std::optional<int> RequestFields::positive_number(std::string_view key) const {
  const json::value* value = object_.if_contains(key);
  if (value == nullptr) return std::nullopt;
  boost::system::error_code not_whole;
  const int number = value->to_number<int>(not_whole);
  if (not_whole || number < 1) throw wrong_field(key, "a whole number from 1");
  return number;
}

std::optional<Duration> RequestFields::seconds(std::string_view key) const {
  const json::value* value = object_.if_contains(key);
  if (value == nullptr) return std::nullopt;
  const double count = value->is_number() ? value->to_number<double>() : -1;
  if (count < 0 || count > 1e9) throw wrong_field(key, "a number of seconds");
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>{count});
}

}  // namespace reeve::admin
