// Writes the settings of `reeve config set` into a deployment plan, and keeps all that the plan already says.
//
// Values are not checked here: read the application with the new plan before storing it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "descriptors/model/scheduling.hpp"
#include "descriptors/read.hpp"

namespace reeve::descriptors::weblogic {

inline constexpr std::string_view empty_plan = "<deployment-plan>\n</deployment-plan>\n";

// A work manager, request class or constraint, and the module or application whose descriptors define it.
struct PlanTarget {
  enum class Owner : std::uint8_t { application, module, lone_module };

  Kind kind = Kind::work_manager;
  std::string name;
  Owner owner = Owner::application;
  std::string owner_name;
  std::filesystem::path folder;  // the owner's
};

// Returns the new bytes of the plan. Settings are "key=value", where a key is a child element (`count=8`) or a path to
// one (`capacity.count=100`). An empty value takes back what an earlier call has set. Throws EditError.
std::string plan_with_settings(std::string_view plan, const PlanTarget& target, std::span<const std::string> settings,
                               const Environment& environment);

}  // namespace reeve::descriptors::weblogic
