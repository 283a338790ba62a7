// Makes a part of a file the body of a reply.
#pragma once

#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/open_files.hpp"

namespace reeve::containers {

/// Reads a short body at once. A longer one becomes a *download*: a continuation that holds a worker only while the
/// client keeps up. Blocks, and may throw.
void set_file_body(WebRequest& request, OpenFile file, FileRange range);

}  // namespace reeve::containers
