#include "modules/loader/library_search.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "modules/loader/load_error.hpp"

namespace reeve::loader {
namespace {

namespace fs = std::filesystem;

bool lies_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_normal().lexically_relative(folder.lexically_normal());
  return !relative.empty() && *relative.begin() != "..";
}

bool lies_in_system_folder(const fs::path& file) {
  constexpr std::array folders{"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/local/lib64"};
  return std::ranges::any_of(folders, [&](const char* folder) { return lies_inside(file, folder); });
}

std::optional<LibraryFile> find_by_soname(const fs::path& folder, const std::string& soname) {
  std::error_code unreadable;
  for (const fs::path& file : std::set<fs::path>{fs::directory_iterator{folder, unreadable}, {}}) {
    if (file.filename().string().find(".so") == std::string::npos) continue;
    if (auto library = read_library(file); library && library->facts.soname == soname) return library;
  }
  return std::nullopt;
}

}  // namespace

std::optional<LibraryFile> read_library(const fs::path& path) try {
  return LibraryFile{path.lexically_normal(), inspect_elf(open_regular(path).get())};
} catch (const LoadError&) {
  return std::nullopt;
}

bool is_runtime_library(std::string_view name) {
  constexpr std::array<std::string_view, 12> prefixes{"ld-linux",   "ld64.so",      "libc.so",       "libm.so",
                                                      "libmvec.so", "libdl.so",     "libpthread.so", "librt.so",
                                                      "libutil.so", "libstdc++.so", "libgcc_s.so",   "libatomic.so"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

fs::path expand_origin(std::string entry, const fs::path& origin) {
  for (const std::string_view spelling : {"${ORIGIN}", "$ORIGIN"}) {
    if (entry.starts_with(spelling)) entry.replace(0, spelling.size(), origin.string());
  }
  return entry;
}

std::optional<LibraryFile> find_in_application(const LibraryFile& needer, const std::string& name,
                                               const fs::path& application) {
  if (is_runtime_library(name)) return std::nullopt;
  const fs::path origin = needer.path.parent_path();
  const fs::path file_name = fs::path{name}.filename();
  if (auto library = read_library(origin / file_name)) return library;
  for (const std::string& entry : needer.facts.run_path) {
    const fs::path folder = expand_origin(entry, origin);
    if (!lies_inside(folder, application)) continue;
    if (auto library = read_library(folder / file_name)) return library;
  }
  return find_by_soname(origin, name);
}

std::optional<LibraryFile> find_outside_system(const LibraryFile& needer, const std::string& name) {
  if (is_runtime_library(name)) return std::nullopt;
  const fs::path origin = needer.path.parent_path();
  std::vector<fs::path> candidates;
  candidates.reserve(needer.facts.run_path.size() + 2);
  for (const std::string& entry : needer.facts.run_path) candidates.push_back(expand_origin(entry, origin) / name);
  candidates.push_back(origin / name);  // which is `name` itself if that is an absolute path
  candidates.push_back(origin / fs::path{name}.filename());
  for (const fs::path& candidate : candidates) {
    if (!candidate.is_absolute()) continue;
    if (auto library = read_library(candidate)) return lies_in_system_folder(candidate) ? std::nullopt : library;
  }
  return std::nullopt;
}

}  // namespace reeve::loader
