#include "server/deployment/store/unpack.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>

#include "descriptors/text.hpp"
#include "server/deployment/store/archive_reader.hpp"
#include "server/support/errors.hpp"

namespace reeve::deployment {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> module_suffixes{".war", ".jar", ".rar"};
constexpr std::array<std::string_view, 4> bundle_suffixes{".zip", ".tar.gz", ".tgz", ".tar"};
constexpr std::array<std::string_view, 4> reserved_folders{"WEB-INF", "META-INF", "APP-INF", "lib"};
constexpr std::size_t block_size = std::size_t{256} << 10U;
constexpr int deepest_entry = 64;

/// The suffix that the file's name ends in; empty if none.
template <typename Suffixes>
std::string_view suffix_among(const fs::path& file, const Suffixes& suffixes) {
  const std::string name = descriptors::lower_case(file.filename().string());
  const auto found = std::ranges::find_if(suffixes, [&](std::string_view suffix) { return name.ends_with(suffix); });
  return found == suffixes.end() ? std::string_view{} : *found;
}

std::string_view archive_suffix(const fs::path& file) {
  return std::max({suffix_among(file, module_suffixes), suffix_among(file, bundle_suffixes),
                   suffix_among(file, std::array<std::string_view, 1>{".ear"})});
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return *weakly_canonical(path).lexically_relative(canonical(folder)).begin() != "..";
}

/// A link to outside would let the application serve any file of the machine as a static file. Libraries, descriptors
/// and modules are not served, so links to those are allowed.
void refuse_link_to_outside(const fs::path& link, const fs::path& source) {
  const auto is_reserved = [](const fs::path& part) { return part == "WEB-INF" || part == "META-INF"; };
  const fs::path place = link.lexically_relative(source);
  if (is_within(link, source) || std::any_of(place.begin(), place.end(), is_reserved)) return;
  if (link.extension() == ".so" || is_archive(link) || exists(link / "WEB-INF") || exists(link / "META-INF")) return;
  throw std::runtime_error{link.string() +
                           " is a link that leads out of the application: put a copy there, or remove it"};
}

class Unpacker {
 public:
  Unpacker(const Progress& progress, UnpackLimits limits) : progress_(progress), limits_(limits) {}

  void copy_file(const fs::path& from, const fs::path& to) {
    std::ifstream input{from, std::ios::binary};
    if (!input) throw_errno("cannot read " + from.string());
    write_file(to, [&](std::vector<char>& buffer) {
      input.read(buffer.data(), std::ssize(buffer));
      if (input.bad()) throw_errno("cannot read " + from.string());
      return input.gcount();
    });
  }

  void copy_folder(const fs::path& from, const fs::path& to) {
    for (const auto& entry : fs::recursive_directory_iterator{from, fs::directory_options::follow_directory_symlink}) {
      const fs::path target = to / entry.path().lexically_relative(from);
      if (entry.is_symlink()) refuse_link_to_outside(entry.path(), from);
      if (entry.is_directory()) {
        make_folder(target);
      } else if (entry.is_regular_file()) {
        copy_file(entry.path(), target);
      } else {
        throw std::runtime_error{entry.path().string() + " is neither a file nor a folder, nor a link to one"};
      }
    }
  }

  void extract(const fs::path& file, const fs::path& to) {
    // The sizes that the entries declare are enough to refuse most archives that are too large before writing anything.
    std::uint64_t files = files_;
    std::uint64_t bytes = bytes_;
    ArchiveReader survey{file};
    while (archive_entry* entry = survey.next()) {
      bytes += static_cast<std::uint64_t>(std::max<la_int64_t>(libarchive().archive_entry_size(entry), 0));
      check_limits(++files, bytes);
    }
    survey.verify_whole();

    for (ArchiveReader reader{file}; archive_entry* entry = reader.next();) {
      const char* written = libarchive().archive_entry_pathname(entry);
      const fs::path name = fs::path{written != nullptr ? written : ""}.lexically_normal();
      if (name.empty() || name.is_absolute() || *name.begin() == "..") {
        reader.fail(descriptors::quote(name.string()) + " would be written outside the application's folder");
      }
      if (std::distance(name.begin(), name.end()) > deepest_entry) {
        reader.fail(fmt::format("{} is more than {} levels deep", descriptors::quote(name.string()), deepest_entry));
      }
      if (libarchive().archive_entry_filetype(entry) == AE_IFDIR) {
        make_folder((to / name / "").parent_path());
      } else if (libarchive().archive_entry_filetype(entry) == AE_IFREG &&
                 libarchive().archive_entry_hardlink(entry) == nullptr) {
        write_file(to / name, [&](std::vector<char>& buffer) { return reader.read(buffer); });
      } else {
        reader.fail(descriptors::quote(name.string()) + " is a link or a device; pack the file itself");
      }
    }
  }

  /// Replaces each module's archive with a folder of its name. A module's own files are not looked into.
  void extract_modules(const fs::path& folder) {
    if (exists(folder / "WEB-INF")) return;
    for (const fs::path& path : std::vector<fs::path>{fs::directory_iterator{folder}, {}}) {
      if (descriptors::contains(reserved_folders, path.filename().string())) continue;
      if (is_directory(path)) {
        extract_modules(path);
      } else if (!suffix_among(path, module_suffixes).empty()) {
        const fs::path module = folder / path.stem();
        if (!create_directory(module)) {
          throw std::runtime_error{fmt::format("there are both {} and a folder {}: keep one", path.filename().string(),
                                               path.stem().string())};
        }
        extract(path, module);
        fs::remove(path);
      }
    }
  }

 private:
  /// A folder counts towards the limit even if the archive has no entry for it.
  void make_folder(const fs::path& folder) {
    if (folder.empty() || is_directory(folder)) return;
    make_folder(folder.parent_path());
    count(1, 0);
    create_directory(folder);
  }

  template <typename Read>
  void write_file(const fs::path& file, Read read) {
    count(1, 0);
    make_folder(file.parent_path());
    std::ofstream output{file, std::ios::binary};
    for (auto size = read(buffer_); output && size > 0; size = read(buffer_)) {
      count(0, size);
      output.write(buffer_.data(), size);
    }
    output.close();
    if (!output) throw_errno("cannot write " + file.string());
  }

  void check_limits(std::uint64_t files, std::uint64_t bytes) const {
    if (files > limits_.files || bytes > limits_.bytes) {
      throw std::runtime_error{fmt::format("an application may unpack to at most {} MiB in {} files and folders",
                                           limits_.bytes >> 20U, limits_.files)};
    }
  }

  void count(std::uint64_t files, std::uint64_t bytes) {
    files_ += files;
    bytes_ += bytes;
    check_limits(files_, bytes_);
    if (progress_) progress_(files_, bytes_);
  }

  const Progress& progress_;
  const UnpackLimits limits_;
  std::vector<char> buffer_ = std::vector<char>(block_size);
  std::uint64_t files_ = 0;
  std::uint64_t bytes_ = 0;
};

/// `tar czf shop.tar.gz shop` puts the application one level down.
void lift_only_folder(const fs::path& folder) {
  std::vector<fs::path> entries{fs::directory_iterator{folder}, {}};
  std::erase(entries, folder / "__MACOSX");
  if (entries.size() != 1 || !is_directory(entries[0])) return;
  if (descriptors::contains(reserved_folders, entries[0].filename().string())) return;
  const fs::path aside = folder.string() + ".packed";
  fs::rename(folder, aside);
  fs::rename(aside / entries[0].filename(), folder);
  remove_all(aside);
}

}  // namespace

bool is_archive(const fs::path& file) { return !archive_suffix(file).empty() && is_regular_file(file); }

std::string default_application_name(const fs::path& source) {
  const std::string name = (source / "").lexically_normal().parent_path().filename();
  return name.substr(0, name.size() - (name.ends_with(".so") ? 3 : archive_suffix(name).size()));
}

void unpack(const fs::path& source, const fs::path& folder, const Progress& progress, UnpackLimits limits) {
  if (!exists(source)) throw std::runtime_error{"there is no " + source.string()};
  create_directories(folder);
  Unpacker unpacker{progress, limits};
  if (is_directory(source)) {
    if (const std::string name = default_application_name(source); name == "WEB-INF" || name == "META-INF") {
      throw std::runtime_error{"deploy the folder that holds " + name + ", not " + name + " itself"};
    }
    if (is_within(folder, source)) {
      throw std::runtime_error{source.string() + " contains the domain, and so cannot be copied into it"};
    }
    unpacker.copy_folder(source, folder);
  } else if (is_archive(source)) {
    unpacker.extract(source, folder);
    if (!suffix_among(source, bundle_suffixes).empty()) lift_only_folder(folder);
  } else if (source.extension() == ".so" && is_regular_file(source)) {
    unpacker.copy_file(source, folder / "WEB-INF/lib" / source.filename());
  } else {
    throw std::runtime_error{source.string() + " is not a folder, a .so, or a .war, .ear, .jar, .zip or .tar.gz"};
  }
  unpacker.extract_modules(folder);
}

std::string fingerprint(const fs::path& source) {
  std::uint64_t files = 0;
  std::pair<std::int64_t, std::int64_t> latest_change;
  const auto add = [&](const fs::path& path) {
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0) throw_errno("cannot read " + path.string());
    ++files;
    latest_change = std::max(latest_change, {status.st_ctim.tv_sec, status.st_ctim.tv_nsec});
  };
  add(source);
  if (is_directory(source)) {
    for (const auto& entry :
         fs::recursive_directory_iterator{source, fs::directory_options::follow_directory_symlink}) {
      add(entry.path());
    }
  }
  return fmt::format("{}@{}.{}", files, latest_change.first, latest_change.second);
}

}  // namespace reeve::deployment
