// Names code addresses from the symbol tables of the files that are loaded, so hidden and static functions have names
// too. It keeps nothing between calls, since libraries come and go: libbacktrace's state can neither be freed nor
// learn of a library that is opened later.
#pragma once

#include <string>
#include <vector>

#include "modules/base/stack_capture.hpp"

namespace reeve::threads {

/// One line for each frame: "function in file+0xoffset". A frame without a file is in this program. It reads the files.
std::vector<std::string> describe_frames(const StackFrames& frames);

}  // namespace reeve::threads
