#include "modules/loader/staged_library.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include <reeve/abi.h>

#include "modules/loader/elf_file.hpp"
#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

namespace fs = std::filesystem;

UniqueFd open_regular(const fs::path& file) {
  std::error_code error;
  if (!fs::is_regular_file(file, error) && !error) throw LoadError{"it is not a file"};
  return checked_fd(::open(file.c_str(), O_RDONLY | O_CLOEXEC), "cannot read it");
}

/// Sets `path` once the file exists.
UniqueFd create_copy(const fs::path& file, const fs::path& folder, fs::path& path) {
  // dlopen identifies a mapped library by its path, even once the file is deleted. The serial number never repeats.
  static std::atomic<std::uint64_t> serial{0};
  std::string name = fs::absolute(folder) / (file.stem().string().substr(0, 100) + "-" + std::to_string(++serial));
  name += "-XXXXXX.so";

  std::error_code error;
  fs::create_directories(folder, error);
  const int fd = error ? -1 : ::mkostemps(name.data(), sizeof ".so" - 1, O_CLOEXEC);
  if (fd < 0) throw_system_failure("cannot copy it into " + folder.string(), error ? error.value() : errno);
  path = name;
  return UniqueFd{fd};
}

void copy_bytes(const UniqueFd& from, const UniqueFd& to) {
  for (ssize_t copied = 1; copied != 0;) {
    copied = ::sendfile(to.get(), from.get(), nullptr, std::size_t{1} << 30);
    if (copied < 0 && errno != EINTR) throw_system_failure("cannot copy it");
  }
}

std::string soname_of(const fs::path& file) {
  try {
    return inspect_elf(open_regular(file).get()).soname;
  } catch (const LoadError&) {
    return {};
  }
}

void refuse_siblings(const fs::path& file, const ElfFacts& facts) {
  for (const fs::path& sibling : fs::directory_iterator{fs::absolute(file).parent_path()}) {
    const std::string name = sibling.filename();
    if (name == file.filename() || name.find(".so") == std::string::npos) continue;
    const std::string soname = soname_of(sibling);
    if (std::ranges::any_of(
            facts.needed, [&](const std::string& one) { return one == soname || fs::path{one}.filename() == name; })) {
      throw LoadError{"it depends on " + name +
                      ", which lies beside it. Link that statically: as a shared library, its first version to be "
                      "loaded would serve every later version and every other application"};
    }
  }
}

}  // namespace

StagedLibrary::StagedLibrary(const fs::path& file, const fs::path& folder, std::string display_name)
    : display_name_(std::move(display_name)) {
  ElfFacts facts;
  try {
    // It is the copy that is checked, because the user's file may change at any moment.
    const UniqueFd original = open_regular(file);
    const UniqueFd copy = create_copy(file, folder, path_);
    copy_bytes(original, copy);
    facts = inspect_elf(copy.get());
    if (!facts.exports_entry) {
      throw LoadError{"it does not export " REEVE_ENTRY_SYMBOL
                      ". A module defines that with REEVE_MODULE; a library that only serves a module must be linked "
                      "into it statically"};
    }
    refuse_siblings(file, facts);
    rebind_unique_as_weak(copy.get(), facts);
  } catch (const std::exception& error) {
    ::unlink(path_.c_str());
    throw LoadError{display_name_ + ": " + error.what()};
  }

  stays_mapped_ = facts.stays_mapped();
  if (facts.starts_threads) {
    warnings_.push_back(display_name_ +
                        ": it can start threads of its own, which no work manager governs, so it stays in memory "
                        "until the server ends. Schedule work on a work manager instead");
  }
  if (facts.is_nodelete) {
    warnings_.push_back(display_name_ +
                        ": it was linked with -z nodelete, so it stays in memory until the server ends");
  }
}

StagedLibrary::StagedLibrary(StagedLibrary&& other) noexcept
    : path_(std::move(other.path_)),
      display_name_(std::move(other.display_name_)),
      warnings_(std::move(other.warnings_)),
      stays_mapped_(other.stays_mapped_),
      owns_file_(std::exchange(other.owns_file_, false)) {}

StagedLibrary::~StagedLibrary() {
  if (owns_file_) ::unlink(path_.c_str());
}

}  // namespace reeve::loader
