// Names code addresses from the symbol tables of the files that are loaded, so hidden and static functions have names
// too. It keeps nothing between calls, since libraries come and go: libbacktrace's state can neither be freed nor
// learn of a library that is opened later.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace reeve::threads {

/// One line for each address: "function in file+0xoffset", where the offset is the one that addr2line takes. It reads
/// files.
std::vector<std::string> describe_addresses(std::span<const std::uintptr_t> addresses);

/// The same for another process of this program, from files and offsets. The program itself has no file name.
std::vector<std::string> describe_frames(std::span<const std::pair<std::string, std::uint64_t>> frames);

}  // namespace reeve::threads
