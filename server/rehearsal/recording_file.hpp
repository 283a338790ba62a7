// The format of a recording, which docs/rehearsing.md describes.
#pragma once

#include <istream>
#include <string>
#include <string_view>

#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

std::string write_recording(const Recording& recording);

/// Throws std::runtime_error, whose text starts with `name` and the line. Every index in the result is valid.
Recording read_recording(std::istream& input, std::string_view name);

/// Adds the part that the server has given next, whose setup and lists then hold for the whole.
void append(Recording& recording, Recording next);

/// Replaces the hash of each key by a number from 1 up, so that nobody can find a key by trying likely ones.
void renumber_keys(Recording& recording);

}  // namespace reeve::rehearsal
