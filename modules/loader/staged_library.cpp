#include "modules/loader/staged_library.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <utility>

#include <reeve/abi.h>

#include "modules/loader/elf_editor.hpp"
#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

namespace fs = std::filesystem;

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

/// Fills in `copy`, and returns it open for editing.
UniqueFd make_copy(const fs::path& file, const fs::path& folder, LibraryCopy& copy) {
  const UniqueFd original = open_regular(file);
  copy.original = file;
  UniqueFd opened = create_copy(file, folder, copy.path);
  copy_bytes(original, opened);
  return opened;
}

/// The modules of one application often each bring the same library. It is loaded once, as in any program.
bool is_same_library(const fs::path& one, const fs::path& other) {
  if (one == other) return true;
  if (one.filename() != other.filename()) return false;
  std::ifstream first{one, std::ios::binary};
  std::ifstream second{other, std::ios::binary};
  return std::equal(std::istreambuf_iterator{first}, {}, std::istreambuf_iterator{second}, {});
}

/// In the copy, $ORIGIN would mean the folder of the copies. Empty if the run path needs no change.
std::optional<std::string> run_path_for_copy(const LibraryFile& library) {
  std::string run_path;
  bool is_changed = false;
  for (const std::string& entry : library.facts.run_path) {
    const std::string expanded = expand_origin(entry, library.path.parent_path());
    is_changed |= expanded != entry;
    run_path.append(run_path.empty() ? "" : ":").append(expanded);
  }
  return is_changed ? std::optional{run_path} : std::nullopt;
}

std::vector<std::string> warnings_for_server_process(const std::string& name, const ElfFacts& facts) {
  std::vector<std::string> warnings;
  if (facts.starts_threads()) {
    warnings.push_back(name +
                       ": it can start threads of its own, which no work manager governs, so it stays in memory "
                       "until the server ends. Schedule work on a work manager instead");
  }
  if (facts.is_nodelete) {
    warnings.push_back(name + ": it was linked with -z nodelete, so it stays in memory until the server ends");
  }
  return warnings;
}

}  // namespace

LibraryCopy::~LibraryCopy() {
  if (!is_kept) ::unlink(path.c_str());
}

void StagedLibrary::keep_needed_files() {
  for (const auto& copy : needed_copies_) copy->is_kept = true;
}

StagedLibrary LibraryStager::stage(const fs::path& file) {
  StagedLibrary staged;
  staged.display_name_ = file.lexically_relative(application_);
  staged.copy_ = std::make_shared<LibraryCopy>();
  try {
    // It is the copy that is checked, because the user's file may change at any moment.
    const UniqueFd copy = make_copy(file, folder_, *staged.copy_);
    const LibraryFile library{file, inspect_elf(copy.get())};
    const ElfFacts& facts = library.facts;
    if (!facts.exports_entry) {
      throw LoadError{"it does not export " REEVE_ENTRY_SYMBOL ". A module defines that with REEVE_MODULE"};
    }
    bind_own_symbols(copy.get(), facts, OwnSymbols::all);
    staged.retention_.kept_libraries = redirect_names(copy.get(), library, {});
    staged.retention_.keeps_module =
        destination_ == Destination::own_process || facts.starts_threads() || facts.is_nodelete;
    if (destination_ == Destination::server_process) {
      staged.warnings_ = warnings_for_server_process(staged.display_name_, facts);
    }
  } catch (const std::exception& error) {
    throw LoadError{staged.display_name_ + ": " + error.what()};
  }
  staged.needed_copies_ = needed_copies_;
  return staged;
}

/// Stages the application's libraries that `library` needs, and points its copy at theirs. Unless `soname` is empty,
/// the copy gets it. Returns the new names of all that the copy needs, except for the runtime.
std::vector<std::string> LibraryStager::redirect_names(int copy, const LibraryFile& library, const fs::path& soname) {
  NameChanges changes{.run_path = run_path_for_copy(library)};
  if (!soname.empty()) changes.soname = soname;
  std::vector<std::string> needed;
  for (const std::string& name : library.facts.needed) {
    if (const std::optional<LibraryFile> own = find_in_application(library, name, application_)) {
      needed.push_back(changes.needed[name] = stage_needed(*own));
    } else if (!is_runtime_library(name)) {
      needed.push_back(name);
    }
  }
  change_names(copy, changes);
  return needed;
}

fs::path LibraryStager::stage_needed(const LibraryFile& library) {
  for (const auto& copy : needed_copies_) {
    if (is_same_library(copy->original, library.path)) return copy->path;
  }
  // It is listed before what it needs is staged, because libraries may need each other.
  const auto copy = needed_copies_.emplace_back(std::make_shared<LibraryCopy>());
  const UniqueFd opened = make_copy(library.path, folder_, *copy);
  // In a process of its own it keeps its soname, so that a system library that needs the same name shares it. In the
  // server's process that would give it to other applications.
  const bool is_shared = destination_ == Destination::server_process;
  if (is_shared) bind_own_symbols(opened.get(), library.facts, OwnSymbols::strong);
  redirect_names(opened.get(), library, is_shared ? copy->path : fs::path{});
  return copy->path;
}

}  // namespace reeve::loader
