// WebModule: what answers at a path, and what answers for an error.

#include <algorithm>
#include <set>
#include <utility>

#include "server/containers/web/web_module.hpp"

namespace reeve::containers {

WebModule::Target WebModule::find_exactly(std::string_view path) const {
  if (is_in_reserved_folder(path)) return {};
  const Match servlet = mappings_.match(path);
  if (servlet.value != nullptr && (*servlet.value)->registration != nullptr) return {.servlet = servlet};
  return {.file = files_.find(path),
          .file_binding = servlet.value != nullptr ? (*servlet.value)->binding : files_binding_};
}

const std::string* WebModule::welcome_path(std::string_view folder) const {
  const auto found = welcome_paths_.find(folder);
  return found != welcome_paths_.end() ? &found->second : nullptr;
}

WebModule::Target WebModule::find(std::string_view path) const {
  path.remove_prefix(context_root().size());
  Target target = find_exactly(path);
  if (target.servlet.value != nullptr || target.file != nullptr) return target;
  if (!path.ends_with('/')) return {.lacks_slash = welcome_path(path) != nullptr};
  if (const std::string* welcome = welcome_path(path.substr(0, path.size() - 1))) {
    target = find_exactly(*welcome);
    target.welcome_path = *welcome;
  }
  return target;
}

const Binding* WebModule::binding_of(const Target& target) const {
  if (const Servlet* servlet = target.found_servlet()) return servlet->binding;
  return target.file != nullptr ? target.file_binding : nullptr;
}

/// As the servlet specification has it, a welcome file that exists comes before one that only a servlet answers for.
void WebModule::collect_welcome_paths() {
  std::set<std::string> folders{""};
  const auto add_folders_of = [&folders](const std::string& path) {
    for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
      folders.insert(path.substr(0, slash));
    }
  };
  for (const auto& [path, file] : files_.all()) add_folders_of(path);
  for (const Servlet& servlet : servlets_) std::ranges::for_each(servlet.descriptor.url_patterns, add_folders_of);

  for (const bool must_exist : {true, false}) {
    for (const std::string& folder : folders) {
      for (const std::string& name : module_.descriptor().pages.welcome_files) {
        const std::string path = folder + "/" + name;
        if (must_exist ? files_.find(path) != nullptr : find_exactly(path).servlet.value != nullptr) {
          welcome_paths_.emplace(folder, path);
        }
      }
    }
  }
}

void WebModule::collect_error_pages() {
  for (const auto& [status, path] : module_.descriptor().pages.error_pages) {
    if (auto page = read_error_page(module_.descriptor(), path.value)) {
      error_pages_[status].fixed = std::move(*page);
    } else if (const Match servlet = find_exactly(path.value).servlet; servlet.value != nullptr) {
      error_pages_[status].servlet = servlet;
    }
  }
}

const WebModule::ErrorPage* WebModule::error_page(int status) const {
  auto found = error_pages_.find(status);
  if (found == error_pages_.end() && status >= 400) found = error_pages_.find(descriptors::Pages::any_error);
  return found != error_pages_.end() ? &found->second : nullptr;
}

const FixedPage* WebModule::fixed_error_page(int status) const {
  const ErrorPage* page = error_page(status);
  return page != nullptr && page->servlet.value == nullptr ? &page->fixed : nullptr;
}

WebModule::Match WebModule::error_servlet(int status) const {
  const ErrorPage* page = error_page(status);
  return page != nullptr ? page->servlet : Match{};
}

}  // namespace reeve::containers
