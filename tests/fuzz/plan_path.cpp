// The input is read both as a deployment plan's `xpath` and as a variable's value.
#include "descriptors/weblogic/plan_path.hpp"

#include <algorithm>

#include "descriptors/xml/document.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

using descriptors::weblogic::PlanStep;

/// Names get a prefix, which the parser drops, so that a colon within one survives.
std::string written(const std::vector<PlanStep>& steps) {
  std::string path;
  for (const PlanStep& step : steps) {
    path += "/p:" + step.element;
    for (const auto& [key, text] : step.keys) {
      const char quote = text.find('"') == std::string::npos ? '"' : '\'';
      path += "/[p:" + key + "=" + quote + text + quote + "]";
    }
  }
  return path;
}

void check_path(std::string_view input) {
  const auto steps = descriptors::weblogic::parse_plan_path(input);
  if (!steps) return;
  require(steps->size() >= 2 && steps->size() <= descriptors::xml::max_depth, "a path fits into a descriptor");
  for (const PlanStep& step : *steps) {
    require(!step.element.empty() && step.element.find_first_of("/[]@*") == std::string::npos,
            "a step names an element, with none of XPath's marks");
  }
  const auto again = descriptors::weblogic::parse_plan_path(written(*steps));
  const auto same = [](const PlanStep& a, const PlanStep& b) { return a.element == b.element && a.keys == b.keys; };
  require(again && std::ranges::equal(*steps, *again, same), "a path that is written out reads back the same");
}

void check_value(std::string_view input) {
  const std::vector<std::string> items = descriptors::weblogic::parse_plan_value(input);
  if (items.size() == 1 && items[0] == input) return;
  require(static_cast<std::size_t>(std::ranges::count(input, '"')) == 2 * items.size(), "an array loses no item");
  std::string array;
  for (const std::string& item : items) array += (array.empty() ? "\"" : ",\"") + item + "\"";
  require(descriptors::weblogic::parse_plan_value(array) == items, "an array that is written out reads back the same");
}

}  // namespace

void check(std::string_view input) {
  check_path(input);
  check_value(input);
}

}  // namespace reeve::fuzz
