// Files that survive a crash or a power loss whole. All of these block, and throw std::system_error naming the path.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/support/unique_fd.hpp"

namespace reeve {

std::string read_file(const std::filesystem::path& path);

/// Empty only when there is no such file; any other failure throws.
std::optional<std::string> read_file_if_present(const std::filesystem::path& path);

/// Fills `bytes` from `offset` on. A file that ends before that is an error.
void read_exactly(const UniqueFd& file, std::uint64_t offset, std::span<char> bytes);

/// Afterwards, and after a crash at any moment, `path` holds the old content or the new. The file gets exactly `mode`,
/// whatever the umask. A symbolic link is followed, not replaced. If root writes it, it is given to the owner of the
/// old file, or else of the folder, so that `sudo reeve ...` does not lock the server out of its own domain.
void write_file_atomically(const std::filesystem::path& path, std::string_view content, mode_t mode = 0644);

/// Does nothing if there is no such file. If no file descriptor is free, it fails before it has changed anything, as
/// write_file_atomically() does.
void remove_file_durably(const std::filesystem::path& path);

/// Creates a folder that only its owner may use, unless it exists. If root creates it, the parent's owner gets it.
void create_private_folder(const std::filesystem::path& folder);

/// Makes the creations, renames and removals directly in `folder` durable.
void sync_folder(const std::filesystem::path& folder);

/// Makes `folder`, everything below it and its own entry in its parent durable. Links are not followed.
void sync_tree(const std::filesystem::path& folder);

}  // namespace reeve
