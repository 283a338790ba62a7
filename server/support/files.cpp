#include "server/support/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "server/support/errors.hpp"
#include "server/support/unique_fd.hpp"

namespace reeve {
namespace {

void open_and_sync(const std::filesystem::path& path) {
  const UniqueFd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!fd || ::fsync(fd.get()) != 0) throw_errno("cannot sync " + path.string());
}

/// So that a lack of descriptors cannot fail the sync of a change that has already been made.
UniqueFd open_before_change(const std::filesystem::path& folder, const std::string& attempt) {
  UniqueFd fd{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!fd) throw_errno(attempt);
  return fd;
}

bool write_whole(int fd, std::string_view content) {
  while (!content.empty()) {
    const ssize_t written = ::write(fd, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

void inherit_owner(int fd, const std::filesystem::path& target) {
  struct stat model{};
  if (::geteuid() != 0) return;
  if (::stat(target.c_str(), &model) != 0 && ::stat(target.parent_path().c_str(), &model) != 0) return;
  // Root in a user namespace, or on a squashed mount, may not give files away. The content matters more.
  [[maybe_unused]] const int given = ::fchown(fd, model.st_uid, model.st_gid);
}

}  // namespace

std::optional<std::string> read_file_if_present(const std::filesystem::path& path) {
  const UniqueFd fd{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!fd && errno == ENOENT) return std::nullopt;
  if (!fd) throw_errno("cannot read " + path.string());
  std::string content;
  std::array<char, 16384> buffer{};
  for (;;) {
    const ssize_t count = ::read(fd.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno != EINTR) throw_errno("cannot read " + path.string());
    if (count > 0) content.append(buffer.data(), count);
  }
}

std::string read_file(const std::filesystem::path& path) {
  auto content = read_file_if_present(path);
  if (!content) throw std::system_error{ENOENT, std::generic_category(), "cannot read " + path.string()};
  return std::move(*content);
}

void read_exactly(const UniqueFd& file, std::uint64_t offset, std::span<char> bytes) {
  const ssize_t size = ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (size < 0) throw_errno("cannot read a file");
  if (size < std::ssize(bytes)) throw std::runtime_error{"a file is shorter than when it was opened or deployed"};
}

void write_file_atomically(const std::filesystem::path& path, std::string_view content, mode_t mode) {
  const auto target = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  std::string draft = target.parent_path() / ("." + target.filename().string() + ".XXXXXX");
  const UniqueFd folder = open_before_change(target.parent_path(), "cannot write " + path.string());
  const UniqueFd fd{::mkostemp(draft.data(), O_CLOEXEC)};
  if (!fd) throw_errno("cannot write " + path.string());
  inherit_owner(fd.get(), target);
  if (!write_whole(fd.get(), content) || ::fchmod(fd.get(), mode) != 0 || ::fsync(fd.get()) != 0 ||
      ::rename(draft.c_str(), target.c_str()) != 0) {
    const int cause = errno;
    ::unlink(draft.c_str());
    throw std::system_error{cause, std::generic_category(), "cannot write " + path.string()};
  }
  if (::fsync(folder.get()) != 0) throw_errno("cannot sync " + target.parent_path().string());
}

void remove_file_durably(const std::filesystem::path& path) {
  if (!exists(path)) return;
  const std::string attempt = "cannot remove " + path.string();
  const UniqueFd folder = open_before_change(path.parent_path(), attempt);
  if (::unlink(path.c_str()) != 0 || ::fsync(folder.get()) != 0) throw_errno(attempt);
}

void create_private_folder(const std::filesystem::path& folder) {
  if (::mkdir(folder.c_str(), S_IRWXU) != 0) {
    if (errno == EEXIST) return;
    throw_errno("cannot create " + folder.string());
  }
  struct stat parent{};
  if (::geteuid() != 0 || ::stat(folder.parent_path().c_str(), &parent) != 0) return;
  [[maybe_unused]] const int given = ::lchown(folder.c_str(), parent.st_uid, parent.st_gid);
}

void sync_folder(const std::filesystem::path& folder) { open_and_sync(folder); }

void sync_tree(const std::filesystem::path& folder) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    const auto status = entry.symlink_status();
    if (is_regular_file(status) || is_directory(status)) open_and_sync(entry.path());
  }
  sync_folder(folder);
  sync_folder(folder / "..");
}

}  // namespace reeve
