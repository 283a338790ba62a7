// The files that the build puts into the command line's program.
#pragma once

#include <span>

#include "server/support/embedded_file.hpp"

namespace reeve {

/// What `reeve init` writes into a domain's config folder.
std::span<const EmbeddedFile> default_domain();

/// What `reeve new` writes, with ".in" after each name.
std::span<const EmbeddedFile> project_template();

}  // namespace reeve
