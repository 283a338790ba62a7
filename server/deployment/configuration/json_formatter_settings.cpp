#include "server/deployment/configuration/json_formatter_settings.hpp"

#include <stdexcept>
#include <string>

#include "server/logging/date_pattern.hpp"

namespace reeve::deployment {
namespace {

std::optional<std::string> date_format_error(const std::string& format) try {
  const DatePattern parsed{format};
  return std::nullopt;
} catch (const std::invalid_argument& error) {
  return error.what();
}

}  // namespace

std::optional<JsonLogSettings> json_settings_of(const descriptors::LogHandler& handler) {
  if (!handler.json) return std::nullopt;
  const descriptors::JsonFormatter& given = *handler.json;
  JsonLogSettings json;
  if (given.date_format && !date_format_error(given.date_format->value)) json.date_format = given.date_format->value;
  if (!given.timestamp_key.empty()) json.timestamp_key = given.timestamp_key;
  if (!given.level_key.empty()) json.level_key = given.level_key;
  if (!given.logger_key.empty()) json.logger_key = given.logger_key;
  if (!given.message_key.empty()) json.message_key = given.message_key;
  if (!given.thread_key.empty()) json.thread_key = given.thread_key;
  for (const auto& [name, value] : given.meta_data) json.meta_data.push_back({name, value});
  return json;
}

void check_json_formatter(const descriptors::LogHandler& handler, descriptors::Diagnostics& diagnostics) {
  if (!handler.json || !handler.json->date_format) return;
  const descriptors::Name& format = *handler.json->date_format;
  if (const auto error = date_format_error(format.value)) {
    diagnostics.warning(format.location, "the default date-format is used in place of this one: " + *error);
  }
}

}  // namespace reeve::deployment
