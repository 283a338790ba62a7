// Finds the damage to an archive that libarchive lets pass. Each function returns what is wrong with the file, or an
// empty text. They block.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace reeve::deployment {

/// libarchive verifies neither the checksum nor the length in a gzip trailer, and it takes the end of the file between
/// two entries for the end of the tar. `entries_end` is the offset in the uncompressed tar at which it found no further
/// entry: only the end mark and its padding, all zeros, may follow.
std::string find_tar_damage(const std::filesystem::path& file, std::uint64_t entries_end);

/// libarchive checks each entry of a zip, and finds the entries through the directory at the file's end. But if the
/// file is cut shortly after a zip that is stored inside it, libarchive finds that one's directory and unpacks that.
std::string find_zip_damage(const std::filesystem::path& file);

}  // namespace reeve::deployment
