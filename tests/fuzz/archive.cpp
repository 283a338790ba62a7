// The input is a file that is taken for a zip, and for a tar or tar.gz.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>

#include "server/deployment/store/archive_damage.hpp"
#include "server/support/unique_fd.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace reeve::fuzz {
namespace {

class FileInMemory {
 public:
  explicit FileInMemory(std::string_view content) {
    require(::write(file_.get(), content.data(), content.size()) == std::ssize(content), "the input is written");
  }

  std::string path() const { return "/proc/self/fd/" + std::to_string(file_.get()); }

 private:
  const UniqueFd file_{::memfd_create("archive", MFD_CLOEXEC)};
};

}  // namespace

void check(std::string_view input) {
  if (input.size() < 4) return;  // libarchive has refused such a file before these checks see it
  const FileInMemory file{input};
  const bool is_whole_zip = deployment::find_zip_damage(file.path()).empty();
  if (input.starts_with("PK\3\4") && is_whole_zip) {
    require(input.find("PK\5\6") != std::string_view::npos, "a zip without its end record is damaged");
  }

  const std::uint64_t entries_end = input.find_last_not_of('\0') + 1;
  const bool is_whole_tar = deployment::find_tar_damage(file.path(), entries_end).empty();
  if (input.starts_with("\x1f\x8b")) return;
  require(is_whole_tar == (input.size() >= entries_end + 512), "a tar is whole if a block of zeros ends it");
  if (entries_end > 0) {
    require(!deployment::find_tar_damage(file.path(), entries_end - 1).empty(), "data after the end mark is damage");
  }
}

}  // namespace reeve::fuzz
