// A rehearsal that the server makes for the console. It runs in a process of its own at a low priority, so it takes
// none of the server's locks or memory, and can be ended.
#pragma once

#include <string_view>

#include <boost/json/object.hpp>

#include "server/rehearsal/edit.hpp"

namespace reeve::rehearsal {

/// The hidden verb of that process.
inline constexpr std::string_view preview_verb = "preview-change";

/// Returns what rehearse() does, but without components, and only for the work managers that the edit affects most. It
/// has no work manager if nothing uses what the edit creates. Blocks for up to 30 s, and throws std::runtime_error.
boost::json::object preview(const Recording& recording, const Edit& edit);

/// The main function of that process.
int run_preview();

}  // namespace reeve::rehearsal
