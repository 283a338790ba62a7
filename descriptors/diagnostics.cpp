#include "descriptors/diagnostics.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace reeve::descriptors {
namespace {

std::string headline(const Diagnostic& diagnostic) {
  const Location& location = diagnostic.location;
  std::string place = location.to_string();
  if (location.line() > 0) place += fmt::format(":{}", location.column());
  return fmt::format("{}{}{}: {}", place, place.empty() ? "" : ": ", to_string(diagnostic.severity),
                     diagnostic.message);
}

}  // namespace

std::string_view to_string(Severity severity) {
  switch (severity) {
    case Severity::note: return "note";
    case Severity::warning: return "warning";
    case Severity::error: break;
  }
  return "error";
}

std::string Diagnostic::summary() const {
  return suggestion.empty() ? headline(*this) : fmt::format("{} ({})", headline(*this), suggestion);
}

std::string Diagnostic::to_string() const {
  std::string text = headline(*this) + "\n";
  if (severity != Severity::note) text += location.excerpt();
  if (!suggestion.empty()) text += fmt::format("      = {}\n", suggestion);
  return text;
}

void Diagnostics::error(Location location, std::string message, std::string suggestion) {
  add({Severity::error, std::move(location), std::move(message), std::move(suggestion)});
}

void Diagnostics::warning(Location location, std::string message, std::string suggestion) {
  add({Severity::warning, std::move(location), std::move(message), std::move(suggestion)});
}

void Diagnostics::note(Location location, std::string message, std::string suggestion) {
  add({Severity::note, std::move(location), std::move(message), std::move(suggestion)});
}

void Diagnostics::add(Diagnostic diagnostic) {
  const std::size_t so_far = count(diagnostic.severity);
  if (so_far < limit) {
    items_.push_back(std::move(diagnostic));
  } else if (so_far == limit) {
    items_.push_back({diagnostic.severity, {}, fmt::format("there are more than these {}", limit), {}});
  }
}

void Diagnostics::append(const Diagnostics& other) {
  for (const Diagnostic& diagnostic : other.items_) add(diagnostic);
}

void Diagnostics::promote_warnings() {
  for (Diagnostic& diagnostic : items_) {
    if (diagnostic.severity == Severity::warning) diagnostic.severity = Severity::error;
  }
}

std::size_t Diagnostics::count(Severity severity) const {
  return static_cast<std::size_t>(std::ranges::count(items_, severity, &Diagnostic::severity));
}

std::vector<Diagnostic> Diagnostics::sorted() const {
  std::map<std::string, std::size_t> file_order;
  for (const Diagnostic& diagnostic : items_) file_order.emplace(diagnostic.location.file(), file_order.size());
  std::multimap<std::pair<std::size_t, int>, const Diagnostic*> ordered;
  for (const Diagnostic& diagnostic : items_) {
    ordered.emplace(std::pair{file_order[diagnostic.location.file()], diagnostic.location.line()}, &diagnostic);
  }
  std::vector<Diagnostic> result;
  result.reserve(ordered.size());
  for (const auto& [place, diagnostic] : ordered) result.push_back(*diagnostic);
  return result;
}

std::string Diagnostics::to_string(Severity least) const {
  std::string text;
  for (const Diagnostic& diagnostic : sorted()) {
    if (diagnostic.severity >= least) text += diagnostic.to_string();
  }
  return text;
}

}  // namespace reeve::descriptors
