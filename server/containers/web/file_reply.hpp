// The head of the answer to a request for a file: its validators and its range.
#pragma once

#include <cstdint>
#include <string_view>

#include "server/containers/web/reply.hpp"
#include "server/containers/web/static_files.hpp"
#include "server/http/message.hpp"

namespace reeve::containers {

inline bool is_read_method(std::string_view method) { return method == "GET" || method == "HEAD"; }

struct FileRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Sets the reply's status, adds the headers that it lacks, and returns the part of the file that is its body.
/// Conditions and ranges apply only to a GET or HEAD whose reply has the status 200 so far.
FileRange set_file_head(const StaticFile& file, const http::Request& request, Reply& reply);

}  // namespace reeve::containers
