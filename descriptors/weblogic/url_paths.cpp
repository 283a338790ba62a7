#include "descriptors/weblogic/url_paths.hpp"

#include <cctype>

#include <fmt/format.h>

#include "descriptors/text.hpp"

namespace reeve::descriptors::weblogic {
namespace {

// Requests are matched after their path is normalised and its query and parameters are taken off.
bool could_be_a_path(const std::string& text) {
  const std::string closed = text + "/";
  return text.find_first_of("?#;\\\t\r\n") == std::string::npos && text.find("//") == std::string::npos &&
         closed.find("/./") == std::string::npos && closed.find("/../") == std::string::npos;
}

// Paths are matched after they are decoded, so a constraint on /a%20b would leave the path that it means open.
bool has_percent_escape(const std::string& text) {
  const auto is_digit = [&](std::size_t at) { return std::isxdigit(static_cast<unsigned char>(text[at])) != 0; };
  for (std::size_t at = text.find('%'); at != std::string::npos; at = text.find('%', at + 1)) {
    if (is_digit(at + 1) && is_digit(at + 2)) return true;
  }
  return false;
}

void reject_percent_escape(const xml::Element& element) {
  element.reject("a request's path is decoded before it is matched", "write the character itself, not its % escape");
}

}  // namespace

std::optional<std::string> read_url_pattern(const xml::Element& element, PatternUse use) {
  auto pattern = element.text();
  if (!pattern || pattern->empty()) return pattern;
  if (has_percent_escape(*pattern)) {
    reject_percent_escape(element);
  } else if (pattern->starts_with("*.")) {
    if (pattern->size() > 2 && pattern->find_first_of("/*.", 2) == std::string::npos && could_be_a_path(*pattern)) {
      return pattern;
    }
    element.reject("an extension is the text after the last dot of a path", "for example *.csv");
  } else if (!pattern->starts_with('/')) {
    element.reject("a pattern starts with / or *.", fmt::format("did you mean {}?", quote("/" + *pattern)));
  } else if (!could_be_a_path(*pattern)) {
    element.reject("no request's path can match it",
                   "a path is matched without its query, ;parameters, // and dot segments");
  } else {
    const std::size_t star = pattern->find('*');
    if (star != std::string::npos && (star + 1 != pattern->size() || !pattern->ends_with("/*"))) {
      element.diagnostics().add({use == PatternUse::protection ? Severity::error : Severity::warning,
                                 element.value_location(),
                                 fmt::format("the * in {} is no wildcard: it matches only a *", quote(*pattern)),
                                 "the wildcards are /path/* and *.extension"});
    }
    if (const std::size_t parameter = pattern->find("/{"); parameter != std::string::npos) {
      element.diagnostics().warning(
          element.value_location(),
          fmt::format("the braces in {} are no wildcard, as they are in a route's path", quote(*pattern)),
          fmt::format("did you mean {}?", quote(pattern->substr(0, parameter) + "/*")));
    }
    return pattern;
  }
  return std::nullopt;
}

std::vector<std::string> read_url_patterns(const xml::Element& parent, std::string_view child_name, PatternUse use) {
  std::vector<std::string> patterns;
  for (const xml::Element& element : parent.children(child_name)) {
    if (auto pattern = read_url_pattern(element, use)) patterns.push_back(std::move(*pattern));
  }
  return patterns;
}

std::optional<Name> read_page_path(const xml::Element& element) {
  auto path = element.nonempty();
  if (!path) return std::nullopt;
  const std::vector<std::string> segments = split(path->value, '/');
  if (segments.empty() || contains(segments, "..") || contains(segments, ".")) {
    element.reject("it must be the path of a file or servlet within the module, without dot segments");
    return std::nullopt;
  }
  path->value = "/" + join(segments, "/");
  return path;
}

std::optional<Name> read_context_root(const xml::Element& element) {
  const auto written = element.text();
  if (!written) return std::nullopt;
  if (has_percent_escape(*written)) {
    reject_percent_escape(element);
    return std::nullopt;
  }
  std::string root;
  for (const std::string& segment : split(*written, '/')) root += "/" + segment;
  if (could_be_a_path(root) && root.find('*') == std::string::npos) return Name{root, element.value_location()};
  element.reject("it must be a plain path", "for example /shop, or / for the root");
  return std::nullopt;
}

}  // namespace reeve::descriptors::weblogic
