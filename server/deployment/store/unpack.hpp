// Turns what an operator deploys into a plain folder: a folder, a bare library or an archive, with the archives of its
// modules unpacked too. Everything here blocks, and throws exceptions whose text is meant for the operator.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace reeve::deployment {

struct UnpackLimits {
  std::uint64_t bytes = std::uint64_t{2} << 30U;
  std::uint64_t files = 100'000;
};

/// Is told how much has been written so far. It may throw, to give the copy up.
using Progress = std::function<void(std::uint64_t files, std::uint64_t bytes)>;

bool is_archive(const std::filesystem::path& file);

/// The file's or folder's name without the suffix of an archive or library.
std::string default_application_name(const std::filesystem::path& source);

/// Creates `folder`, and writes nothing outside it: only files and folders are made, never links.
void unpack(const std::filesystem::path& source, const std::filesystem::path& folder, const Progress& progress = {},
            UnpackLimits limits = {});

/// Text that changes whenever the file, or anything in the folder, does.
std::string fingerprint(const std::filesystem::path& source);

}  // namespace reeve::deployment
