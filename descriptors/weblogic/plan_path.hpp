// The `xpath` of a deployment plan, which is not XPath: /web-app/env-entry/[env-entry-name="a"]/env-entry-value.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace reeve::descriptors::weblogic {

struct PlanStep {
  std::string element;
  std::vector<std::pair<std::string, std::string>> keys;  // children that it must have, with their text
};

// The root comes first. None when the text is no such path.
std::optional<std::vector<PlanStep>> parse_plan_path(std::string_view text);

// The items of an array, "a","b". Any other value is the one item.
std::vector<std::string> parse_plan_value(std::string_view text);

}  // namespace reeve::descriptors::weblogic
