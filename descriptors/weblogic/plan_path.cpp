#include "descriptors/weblogic/plan_path.hpp"

#include "descriptors/text.hpp"
#include "descriptors/xml/document.hpp"

namespace reeve::descriptors::weblogic {
namespace {

// Each of these takes something off the front of `rest`, if it is there.

bool take_mark(std::string_view& rest, std::string_view mark) {
  rest = trim(rest);
  if (!rest.starts_with(mark)) return false;
  rest.remove_prefix(mark.size());
  return true;
}

// Without its prefix.
std::string take_element_name(std::string_view& rest) {
  rest = trim(rest);
  const std::string_view name = rest.substr(0, rest.find_first_of("/[]=,\"'@*() \t\r\n"));
  rest.remove_prefix(name.size());
  return std::string{name.substr(name.find(':') + 1)};
}

std::optional<std::string> take_quoted(std::string_view& rest) {
  rest = trim(rest);
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return std::nullopt;
  const std::size_t close = rest.find(rest.front(), 1);
  if (close == std::string_view::npos) return std::nullopt;
  std::string text{rest.substr(1, close - 1)};
  rest.remove_prefix(close + 1);
  return text;
}

bool take_keys(std::string_view& rest, PlanStep& step) {
  do {
    std::string key = take_element_name(rest);
    if (key.empty() || !take_mark(rest, "=")) return false;
    auto value = take_quoted(rest);
    if (!value) return false;
    step.keys.emplace_back(std::move(key), std::move(*value));
  } while (take_mark(rest, ",") || take_mark(rest, "and "));
  return take_mark(rest, "]");
}

}  // namespace

std::optional<std::vector<PlanStep>> parse_plan_path(std::string_view text) {
  std::vector<PlanStep> steps;
  take_mark(text, "/");
  do {
    std::string element = take_element_name(text);
    const bool named = !element.empty();
    if (named) steps.push_back({std::move(element), {}});
    const bool keyed = take_mark(text, "[");
    if (keyed ? steps.empty() || !take_keys(text, steps.back()) : !named) return std::nullopt;
  } while (take_mark(text, "/"));
  if (!text.empty() || steps.size() < 2 || steps.size() > xml::max_depth) return std::nullopt;
  return steps;
}

std::vector<std::string> parse_plan_value(std::string_view text) {
  std::vector<std::string> items;
  std::string_view rest = text;
  do {
    auto item = trim(rest).starts_with('"') ? take_quoted(rest) : std::nullopt;
    if (!item) return {std::string{text}};
    items.push_back(std::move(*item));
  } while (take_mark(rest, ","));
  if (!rest.empty()) return {std::string{text}};
  return items;
}

}  // namespace reeve::descriptors::weblogic
