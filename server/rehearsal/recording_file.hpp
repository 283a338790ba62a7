// The format of a recording, which docs/rehearsing.md describes.
#pragma once

#include <filesystem>
#include <istream>
#include <string>
#include <string_view>

#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

std::string write_recording(const Recording& recording);

/// Whether the file begins as one.
bool is_recording(const std::filesystem::path& file);

/// Throws std::runtime_error, whose text starts with `name` and the line. Every index in the result is valid.
Recording read_recording(std::istream& input, std::string_view name);

}  // namespace reeve::rehearsal
