#include "server/logging/log_routing.hpp"

#include <algorithm>
#include <set>
#include <stdexcept>
#include <utility>

namespace reeve {

LogRouting::LogRouting(LogSettings settings) : settings_(std::move(settings)) {
  std::set<std::string> declared;
  const auto declare = [&declared](std::string_view kind, const std::string& name) {
    const std::string subject = fmt::format("log {} '{}'", kind, name);
    if (!declared.insert(subject).second) throw std::runtime_error(subject + " is declared twice");
  };
  for (const LogHandlerSettings& handler : settings_.handlers) declare("handler", handler.name);
  for (const AsyncHandlerSettings& handler : settings_.async_handlers) declare("handler", handler.name);
  for (const LogCategorySettings& category : settings_.categories) declare("category", category.category);

  const auto check_references = [&](const std::string& user, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (declared.contains(fmt::format("log handler '{}'", name))) continue;
      throw std::runtime_error(fmt::format("{} names the handler '{}', which is not declared", user, name));
    }
  };
  check_references("the root logger", settings_.root_handlers);
  for (const LogCategorySettings& category : settings_.categories) {
    check_references(fmt::format("log category '{}'", category.category), category.handlers);
  }
  for (const AsyncHandlerSettings& handler : settings_.async_handlers) {
    const std::string subject = fmt::format("log handler '{}'", handler.name);
    check_references(subject, handler.subhandlers);
    if (handler.queue_length == 0) throw std::runtime_error(subject + ": queue-length must be above 0");
  }

  std::vector<LogRoute> routes;
  for (const AsyncHandlerSettings& handler : settings_.async_handlers) follow(handler.name, {}, routes);
}

std::vector<const LogCategorySettings*> LogRouting::covering_categories(std::string_view category) const {
  std::vector<const LogCategorySettings*> found;
  while (true) {
    const auto match = std::ranges::find(settings_.categories, category, &LogCategorySettings::category);
    if (match != settings_.categories.end()) found.push_back(&*match);
    const std::size_t dot = category.rfind('.');
    if (dot == std::string_view::npos) return found;
    category = category.substr(0, dot);
  }
}

LogLevel LogRouting::level_of(std::string_view category) const {
  for (const LogCategorySettings* settings : covering_categories(category)) {
    if (const std::optional<LogLevel> level = settings->level) return *level;
  }
  return settings_.root_level;
}

std::vector<LogRoute> LogRouting::routes_of(std::string_view category) const {
  std::vector<LogRoute> routes;
  for (const LogCategorySettings* settings : covering_categories(category)) {
    for (const std::string& handler : settings->handlers) follow(handler, {}, routes);
    if (!settings->use_parent_handlers) return routes;
  }
  for (const std::string& handler : settings_.root_handlers) follow(handler, {}, routes);
  return routes;
}

void LogRouting::follow(const std::string& handler, LogRoute route, std::vector<LogRoute>& routes,
                        std::size_t depth) const {
  const auto async = std::ranges::find(settings_.async_handlers, handler, &AsyncHandlerSettings::name);
  if (async == settings_.async_handlers.end()) {
    route.handler = &*std::ranges::find(settings_.handlers, handler, &LogHandlerSettings::name);
    route.level = std::max(route.level, route.handler->level);
    routes.push_back(route);
    return;
  }

  if (depth == settings_.async_handlers.size()) {
    throw std::runtime_error(fmt::format("log handler '{}' is its own subhandler", handler));
  }
  route.level = std::max(route.level, async->level);
  if (depth == 0) route.queueing = {async->queue_length, async->overflow};
  for (const std::string& subhandler : async->subhandlers) follow(subhandler, route, routes, depth + 1);
}

}  // namespace reeve
