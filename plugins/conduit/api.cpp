#include "api.hpp"

#include <string_view>
#include <utility>

namespace conduit {
namespace {

void write_json(reeve::Response& response, int status, const Json& body) {
  response.set_status(status);
  if (body.is_null()) return;
  response.set_content_type("application/json; charset=utf-8");
  response.write(body.dump());
}

void write_error(reeve::Response& response, int status, std::string_view sentence) {
  if (status == 401) response.set_header("WWW-Authenticate", "Token");
  write_json(response, status, {{"errors", {{"body", Json::array({sentence})}}}});
}

[[noreturn]] void reject(const std::string& name, const std::string& fault) {
  throw reeve::HttpError{422, name + " " + fault};
}

std::string text_of(const Json& value, const std::string& name, std::size_t longest) {
  if (!value.is_string()) reject(name, "must be a string");
  const auto& text = value.get_ref<const std::string&>();
  if (text.size() > longest) reject(name, "may have at most " + std::to_string(longest) + " bytes");
  if (text.find('\0') != std::string::npos) reject(name, "may not hold a NUL character");
  return text;
}

std::string nonblank_text_of(const Json& value, const std::string& name, std::size_t longest) {
  std::string text = text_of(value, name, longest);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) reject(name, "may not be blank");
  return text;
}

}  // namespace

std::function<void(reeve::Request&, reeve::Response&)> as_json(Handler handler, int status) {
  return [handler, status](reeve::Request& request, reeve::Response& response) {
    try {
      write_json(response, status, handler(request));
    } catch (const reeve::HttpError& error) {
      // The SDK refuses an ill-typed parameter with a 400, where this API has 422.
      write_error(response, error.status() == 400 ? 422 : error.status(), error.what());
    } catch (const reeve::DatabaseError& error) {
      if (error.sql_state() == "22021") {
        write_error(response, 422, "a parameter is not valid text");
      } else if (error.sql_state() == "23503") {
        write_error(response, 404, "the article has just been deleted");
      } else {
        throw;
      }
    }
  };
}

Fields::Fields(const reeve::Request& request, const std::string& wrapper) {
  Json body = Json::parse(request.body(), nullptr, /*allow_exceptions=*/false);
  if (!body.is_object() || !body[wrapper].is_object()) {
    reject("the body", "must be JSON with an object named " + wrapper);
  }
  fields_ = std::move(body[wrapper]);
}

std::string Fields::required(const std::string& name, std::size_t longest) const {
  if (!fields_.contains(name)) reject(name, "is missing");
  return nonblank_text_of(fields_[name], name, longest);
}

std::optional<std::string> Fields::optional(const std::string& name, std::size_t longest) const {
  if (!fields_.contains(name)) return std::nullopt;
  return required(name, longest);
}

std::optional<std::string> Fields::clearable(const std::string& name, std::size_t longest) const {
  if (!fields_.contains(name)) return std::nullopt;
  return fields_[name].is_null() ? "" : text_of(fields_[name], name, longest);
}

std::vector<std::string> Fields::list(const std::string& name, std::size_t most, std::size_t longest) const {
  std::vector<std::string> texts;
  if (!fields_.contains(name) || fields_[name].is_null()) return texts;
  if (!fields_[name].is_array() || fields_[name].size() > most) {
    reject(name, "must be an array of at most " + std::to_string(most) + " strings");
  }
  for (const Json& item : fields_[name]) texts.push_back(nonblank_text_of(item, "an item of " + name, longest));
  return texts;
}

}  // namespace conduit
