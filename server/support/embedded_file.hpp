#pragma once

#include <span>
#include <string_view>

namespace reeve {

/// A text file that CMake's reeve_embed() has built into the binary.
struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

}  // namespace reeve
