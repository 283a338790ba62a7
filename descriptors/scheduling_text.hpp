// One scope's work managers, request classes and constraints as a text in the grammar of config.xml, so that the
// functions of config_editor.hpp work on it whichever descriptors they came from. Pure functions.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/scheduling.hpp"

namespace reeve::descriptors {

// `scopes` are the one to write and then those that enclose it, in which the request classes that it names may be
// defined. Targets and the settings for stuck threads are left out.
std::string scheduling_text(std::span<const Scheduling* const> scopes);

// Checks each value, but not whether the names that it refers to are defined.
Scheduling read_scheduling_text(std::string_view text, Diagnostics& diagnostics);

}  // namespace reeve::descriptors
