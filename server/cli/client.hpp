// Calls to the domain's server.
#pragma once

#include <functional>
#include <string_view>

#include "server/cli/command.hpp"

namespace reeve::cli {

/// The server's reply, which may be an `error`. Throws http::NoServer if there is none.
json::object ask(const deployment::DomainFolder& domain, std::string_view route, const json::object& request = {},
                 const std::function<void(const json::object&)>& on_progress = {});

/// Asks the server if there is one. Otherwise runs `offline` with the domain's lock, so that none starts meanwhile.
json::object ask_or_do(const deployment::DomainFolder& domain, std::string_view route, const json::object& request,
                       const std::function<json::object()>& offline);

}  // namespace reeve::cli
