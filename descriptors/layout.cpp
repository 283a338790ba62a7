#include "descriptors/layout.hpp"

#include <array>
#include <set>

#include "descriptors/spelling.hpp"
#include "descriptors/text.hpp"

namespace reeve::descriptors {
namespace {

// The names in a folder, sorted, without hidden ones. A folder that is absent has none.
std::set<std::string> list_folder(const std::filesystem::path& folder, const std::string& display,
                                  Diagnostics& diagnostics) {
  std::set<std::string> names;
  if (!is_folder(folder)) return names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{folder, error}, end; !error && entry != end; entry.increment(error)) {
    std::string name = entry->path().filename();
    if (!name.starts_with('.')) names.insert(std::move(name));
  }
  if (error) diagnostics.error(Location{display.empty() ? "." : display}, "cannot read the folder: " + error.message());
  return names;
}

bool is_java_page(const std::string& name) { return lower_case(name).ends_with(".jsp"); }

}  // namespace

bool is_folder(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::is_directory(path, error);
}

bool is_present(const std::filesystem::path& path) {
  std::error_code error;
  return std::filesystem::symlink_status(path, error).type() != std::filesystem::file_type::not_found;
}

std::vector<std::string> find_module_folders(const std::filesystem::path& folder, const std::string& display,
                                             Diagnostics& diagnostics) {
  std::vector<std::string> modules;
  for (const std::string& name : list_folder(folder, display, diagnostics)) {
    if (is_folder(folder / name / "WEB-INF") || is_folder(folder / name / "META-INF")) modules.push_back(name);
  }
  return modules;
}

std::vector<std::filesystem::path> find_libraries(const std::filesystem::path& folder, const std::string& display,
                                                  Diagnostics& diagnostics) {
  std::vector<std::filesystem::path> libraries;
  for (const char* place : {"META-INF/lib", "WEB-INF/lib", "lib"}) {
    for (const std::string& name : list_folder(folder / place, display + place, diagnostics)) {
      if (name.ends_with(".so")) libraries.push_back(folder / place / name);
    }
  }
  return libraries;
}

void report_unread_files(const std::filesystem::path& folder, const std::string& display,
                         const std::set<std::filesystem::path>& read, Diagnostics& diagnostics) {
  static constexpr std::array<std::string_view, 6> descriptors{
      "WEB-INF/web.xml",          "WEB-INF/weblogic.xml",
      "META-INF/ejb-jar.xml",     "META-INF/weblogic-ejb-jar.xml",
      "META-INF/application.xml", "META-INF/weblogic-application.xml"};
  for (const std::string place : {"", "WEB-INF/", "META-INF/"}) {
    const std::string shown = display + place;
    const std::set<std::string> names = list_folder(folder / place, shown, diagnostics);
    if (const auto page = std::ranges::find_if(names, is_java_page); place.empty() && page != names.end()) {
      diagnostics.note(Location{shown + *page},
                       "JSP pages are neither run nor served, so this one and any like it are unused");
    }
    for (const std::string& name : names) {
      if (!lower_case(name).ends_with(".xml") || read.contains(folder / place / name)) continue;
      const auto* meant = std::ranges::find_if(descriptors, [&](std::string_view descriptor) {
        Nearest nearest{name};
        nearest.consider(descriptor.substr(descriptor.find('/') + 1));
        return nearest.is_typo();
      });
      if (meant != descriptors.end()) {
        // A name that differs only in case was meant to be the descriptor. It may hold security constraints, so this is
        // an error.
        const bool is_in_place = lower_case(place + name) == lower_case(*meant);
        diagnostics.add({is_in_place ? Severity::error : Severity::warning, Location{shown + name},
                         "this file is not read", "did you mean " + std::string{*meant} + "?"});
      } else if (!place.empty()) {
        diagnostics.note(Location{shown + name}, "this file is not read");
      }
    }
  }
}

}  // namespace reeve::descriptors
