// Reads a question about a URL, and finds the servlets, routes and files that it means.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/containers/web/web_module.hpp"

namespace reeve::admin {

struct WebQuestion {
  std::string method;  ///< empty if none was given
  std::string path;    ///< decoded
};

/// Takes a path or a URL as an operator would paste it, with or without a method before it. None for any other text.
std::optional<WebQuestion> read_web_question(std::string_view target);

/// Something that answers requests.
struct WebHandler {
  const containers::Binding* binding = nullptr;
  const void* component = nullptr;  ///< by which the scheduler knows its tasks
  std::string description;          ///< such as "servlet Report of shop"
};

WebHandler handler_of(const containers::WebModule& module, const containers::Servlet& servlet);

/// Without a method, what answers a GET and then each route that answers another method. Throws if nothing answers.
std::vector<WebHandler> handlers_for(const containers::WebModule& module, const WebQuestion& question);

}  // namespace reeve::admin
