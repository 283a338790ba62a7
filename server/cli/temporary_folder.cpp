#include "server/cli/temporary_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "descriptors/read.hpp"
#include "descriptors/text.hpp"
#include "server/support/errors.hpp"

namespace reeve::cli {
namespace {

constexpr std::string_view temporary_prefix = "reeve-run-";
/// This file is made once the folder is locked. A folder without it is not removed by others, whatever its name.
constexpr std::string_view temporary_mark = "temporary";

/// Empty unless the folder is this user's, and no other process has locked it.
UniqueFd lock_own_folder(const std::filesystem::path& folder) {
  UniqueFd opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  struct stat status{};
  if (!opened || ::fstat(opened.get(), &status) != 0 || status.st_uid != ::geteuid()) return {};
  return ::flock(opened.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(opened) : UniqueFd{};
}

void remove_abandoned_folders(const std::filesystem::path& parent) {
  std::error_code ignored;
  for (std::filesystem::directory_iterator entry{parent, ignored}; entry != end(entry); entry.increment(ignored)) {
    const std::filesystem::path& folder = entry->path();
    if (!folder.filename().string().starts_with(temporary_prefix) || !exists(folder / temporary_mark, ignored))
      continue;
    if (const UniqueFd lock = lock_own_folder(folder)) remove_all(folder, ignored);
  }
}

std::filesystem::path place_for_temporary_folder(TemporaryFolder::Preferred preferred) {
  constexpr std::uintmax_t ample_memory = std::uintmax_t{2} << 30U;
  std::vector<std::string> places{"/tmp", "/var/tmp", "/dev/shm"};
  if (std::error_code unusable; preferred == TemporaryFolder::Preferred::memory &&
                                std::filesystem::space(places.back(), unusable).available >= ample_memory) {
    std::swap(places.front(), places.back());
  }
  if (const auto named = descriptors::process_environment("TMPDIR"); named && !named->empty()) {
    places.insert(places.begin(), *named);
  }
  for (const std::string& place : places) {
    if (::access(place.c_str(), W_OK | X_OK) == 0 && allows_libraries(place)) return std::filesystem::absolute(place);
  }
  throw std::runtime_error{
      fmt::format("the server needs a folder that is writable and not mounted noexec, and none of {} is: name one with "
                  "--state or TMPDIR",
                  descriptors::join(places))};
}

}  // namespace

bool allows_libraries(const std::filesystem::path& folder) {
  struct statvfs file_system{};
  return ::statvfs(folder.c_str(), &file_system) != 0 || (file_system.f_flag & ST_NOEXEC) == 0;
}

TemporaryFolder::TemporaryFolder(Preferred preferred) {
  const std::filesystem::path parent = place_for_temporary_folder(preferred);
  remove_abandoned_folders(parent);
  std::string name = parent / fmt::format("{}XXXXXX", temporary_prefix);
  if (::mkdtemp(name.data()) == nullptr) throw_errno("cannot create a folder in " + parent.string());
  path_ = name;
  lock_ = lock_own_folder(path_);
  if (lock_) std::ofstream{path_ / temporary_mark} << "Reeve removes this folder when its server has ended.\n";
}

void TemporaryFolder::remove() const {
  std::error_code left_to_the_next_run;
  remove_all(path_, left_to_the_next_run);
}

}  // namespace reeve::cli
