#include "server/containers/web/static_files.hpp"

#include <sys/stat.h>

#include <array>
#include <filesystem>
#include <utility>

#include <fmt/chrono.h>

#include "descriptors/text.hpp"
#include "server/http/message.hpp"
#include "server/support/errors.hpp"
#include "server/support/files.hpp"

namespace reeve::containers {
namespace {

constexpr auto default_content_types = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"avif", "image/avif"},
    {"css", "text/css; charset=utf-8"},
    {"csv", "text/csv; charset=utf-8"},
    {"gif", "image/gif"},
    {"gz", "application/gzip"},
    {"htm", "text/html; charset=utf-8"},
    {"html", "text/html; charset=utf-8"},
    {"ico", "image/vnd.microsoft.icon"},
    {"jpeg", "image/jpeg"},
    {"jpg", "image/jpeg"},
    {"js", "text/javascript; charset=utf-8"},
    {"json", "application/json"},
    {"map", "application/json"},
    {"md", "text/markdown; charset=utf-8"},
    {"mjs", "text/javascript; charset=utf-8"},
    {"mp3", "audio/mpeg"},
    {"mp4", "video/mp4"},
    {"otf", "font/otf"},
    {"pdf", "application/pdf"},
    {"png", "image/png"},
    {"svg", "image/svg+xml"},
    {"ttf", "font/ttf"},
    {"txt", "text/plain; charset=utf-8"},
    {"wasm", "application/wasm"},
    {"webm", "video/webm"},
    {"webmanifest", "application/manifest+json"},
    {"webp", "image/webp"},
    {"woff", "font/woff"},
    {"woff2", "font/woff2"},
    {"xhtml", "application/xhtml+xml"},
    {"xml", "application/xml"},
    {"zip", "application/zip"},
});

std::string extension_of(const std::filesystem::path& file) {
  const std::string dotted = descriptors::lower_case(file.extension().string());
  return dotted.empty() ? dotted : dotted.substr(1);
}

std::string content_type_of(const std::filesystem::path& file, const descriptors::Parameters& own_types) {
  const std::string extension = extension_of(file);
  if (const auto own = own_types.find(extension); own != own_types.end()) return own->second;
  for (const auto& [known, type] : default_content_types) {
    if (known == extension) return std::string{type};
  }
  return "application/octet-stream";
}

bool is_reserved_folder(std::string_view name) {
  return http::same_name(name, "WEB-INF") || http::same_name(name, "META-INF");
}

bool is_code(const std::filesystem::path& path, const descriptors::Module& module) {
  static constexpr std::array<std::string_view, 3> sources{"jsp", "jspx", "jspf"};
  return descriptors::contains(sources, extension_of(path)) || descriptors::contains(module.libraries, path);
}

bool is_private(const std::filesystem::path& path, const descriptors::Module& module) {
  const std::string name = path.filename();
  return is_reserved_folder(name) || (name.starts_with('.') && name != ".well-known") || is_code(path, module);
}

}  // namespace

StaticFile describe_file(const std::filesystem::path& path, const struct stat& status,
                         const descriptors::Parameters& own_types) {
  return {
      .disk_path = path,
      .type = content_type_of(path, own_types),
      .size = static_cast<std::uint64_t>(status.st_size),
      .entity_tag = fmt::format(R"("{:x}-{:x}.{:x}")", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
      .modified = status.st_mtim.tv_sec,
      .last_modified = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(status.st_mtim.tv_sec))};
}

bool is_in_reserved_folder(std::string_view path) {
  if (path.starts_with('/')) path.remove_prefix(1);
  return is_reserved_folder(path.substr(0, path.find('/')));
}

std::optional<FixedPage> read_error_page(const descriptors::Module& module, std::string_view path) {
  constexpr std::uintmax_t largest = std::uintmax_t{1} << 20U;
  const std::filesystem::path file = module.folder / std::filesystem::path{path}.relative_path();
  std::error_code absent;
  if (!is_regular_file(file, absent) || is_code(file, module) || file_size(file) > largest) return std::nullopt;
  return FixedPage{content_type_of(file, module.pages.mime_types), read_file(file)};
}

StaticFiles::StaticFiles(const descriptors::Module& module) {
  for (std::filesystem::recursive_directory_iterator entry{module.folder}, end; entry != end; ++entry) {
    const std::filesystem::path& path = entry->path();
    if (entry->is_symlink() || is_private(path, module)) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file()) {
      struct stat status{};
      if (::stat(path.c_str(), &status) != 0) throw_errno("cannot read " + path.string());
      files_.emplace("/" + path.lexically_relative(module.folder).string(),
                     describe_file(path, status, module.pages.mime_types));
    }
  }
  if (!module.replies.gzip) return;
  const auto copy_at = [this](const std::string& path) -> const StaticFile* {
    const auto found = files_.find(path);
    if (found == files_.end()) return nullptr;
    found->second.is_copy = true;
    return &found->second;
  };
  for (auto& [path, file] : files_) {
    file.brotli = copy_at(path + ".br");
    file.gzip = copy_at(path + ".gz");
  }
}

const StaticFile* StaticFiles::find(std::string_view path) const {
  const auto found = files_.find(path);
  return found != files_.end() && !found->second.is_copy ? &found->second : nullptr;
}

}  // namespace reeve::containers
