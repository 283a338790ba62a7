// ${file:PATH} in a descriptor.
#pragma once

#include <filesystem>

#include "descriptors/read.hpp"

namespace reeve::deployment {

/// The process's variables, and the content of files. A relative path starts from `folder`. Each use reads the file
/// again, and so blocks.
descriptors::Environment environment_with_files(std::filesystem::path folder);

}  // namespace reeve::deployment
