// WebModule: what answers at a path, and what answers for an error.

#include <algorithm>
#include <set>
#include <utility>

#include "descriptors/text.hpp"
#include "server/containers/web/file_reply.hpp"
#include "server/containers/web/web_module.hpp"

namespace reeve::containers {

WebModule::Target WebModule::find_exactly(std::string_view path) const {
  if (is_in_reserved_folder(path)) return {};
  const Match servlet = mappings_.match(path);
  if (servlet.value != nullptr && (*servlet.value)->registration != nullptr) return {.servlet = servlet};
  return {.file = files_.find(path),
          .file_binding = servlet.value != nullptr ? (*servlet.value)->binding : default_binding_};
}

const std::string* WebModule::welcome_path(std::string_view folder) const {
  const auto found = welcome_paths_.find(folder);
  return found != welcome_paths_.end() ? &found->second : nullptr;
}

/// What has exactly this path, be it a servlet or a file, comes before a route with a parameter or a wildcard. A route
/// comes before all else, even if it is only for other methods.
std::optional<WebModule::Target> WebModule::find_route(std::string_view method, std::string_view path,
                                                       const Target& otherwise) const {
  if (routes_.empty() || is_in_reserved_folder(path)) return std::nullopt;
  const Servlet* servlet = otherwise.found_servlet();
  const bool is_exact_servlet =
      servlet != nullptr && descriptors::contains(servlet->descriptor.url_patterns, path.size() <= 1 ? "" : path);
  const bool is_file = otherwise.file != nullptr && is_read_method(method);
  if (is_exact_servlet) return std::nullopt;
  const Match route = routes_.match(method, path);
  if (route.value != nullptr && (!is_file || is_literal_route_path((*route.value)->registered->path))) {
    return Target{.servlet = route};
  }
  std::string allowed = is_file ? "" : routes_.allowed_methods(path);
  if (allowed.empty()) return std::nullopt;
  return Target{.allowed_methods = std::move(allowed)};
}

/// A missing script or image must stay a 404, so a name with an extension falls back only if a page is asked for.
bool WebModule::falls_back(const http::Request& head, std::string_view path) const {
  const auto& fallback = reply_options().fallback;
  if (!fallback || !is_read_method(head.method) || is_in_reserved_folder(path)) return false;
  if (matches_any_pattern(fallback->excluded_patterns, path)) return false;
  const bool has_extension = path.find('.', path.rfind('/')) != std::string_view::npos;
  return !has_extension || head.header("Accept").value_or("").find("text/html") != std::string_view::npos;
}

WebModule::Target WebModule::find(const http::Request& head) const {
  const std::string_view path = head.path.substr(context_root().size());
  const auto standing_in = [this](std::string_view other_path) {
    Target target = find_exactly(other_path);
    target.substitute_path = other_path;
    return target;
  };
  Target target = find_exactly(path);
  if (!target.has_handler()) {
    const std::string* welcome = welcome_path(path.ends_with('/') ? path.substr(0, path.size() - 1) : path);
    if (welcome != nullptr) target = path.ends_with('/') ? standing_in(*welcome) : Target{.lacks_slash = true};
  }
  if (auto route = find_route(head.method, path, target)) return std::move(*route);
  if (target.file != nullptr && !is_read_method(head.method)) return {.allowed_methods = "GET, HEAD"};
  if (target.has_handler() || target.lacks_slash || !falls_back(head, path)) return target;
  return standing_in(reply_options().fallback->path.value);
}

std::vector<const Interceptor*> WebModule::filters_for(std::string_view path, const Target& target,
                                                       bool is_error_page) const {
  if (filters_.empty()) return {};
  const Servlet* servlet = target.found_servlet();
  const std::string_view name = servlet != nullptr ? std::string_view{servlet->descriptor.name} : "";
  std::vector<const Interceptor*> chain;
  for (const std::size_t index : filter_list_.chain_for({path, target.substitute_path, name, is_error_page})) {
    chain.push_back(&filters_[index]);
  }
  return chain;
}

const Binding* WebModule::binding_of(const Target& target) const {
  if (const Servlet* servlet = target.found_servlet()) return servlet->binding;
  return target.file != nullptr ? target.file_binding : default_binding_;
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
