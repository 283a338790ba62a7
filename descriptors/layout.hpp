// Where things are in an application's folders. These functions only look at the file system.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "descriptors/diagnostics.hpp"

namespace reeve::descriptors {

bool is_folder(const std::filesystem::path& path);
// Also true of a dangling link, so that reading it reports the fault.
bool is_present(const std::filesystem::path& path);

// The names of the sub-folders that have WEB-INF or META-INF, sorted.
std::vector<std::string> find_module_folders(const std::filesystem::path& folder, const std::string& display,
                                             Diagnostics& diagnostics);

// *.so in WEB-INF/lib, META-INF/lib and lib.
std::vector<std::filesystem::path> find_libraries(const std::filesystem::path& folder, const std::string& display,
                                                  Diagnostics& diagnostics);

// Reports XML files in the folder, its WEB-INF and its META-INF that are not among those that were read.
void report_unread_files(const std::filesystem::path& folder, const std::string& display,
                         const std::set<std::filesystem::path>& read, Diagnostics& diagnostics);

}  // namespace reeve::descriptors
