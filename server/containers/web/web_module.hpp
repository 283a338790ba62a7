// A web module's servlets and files, and the paths that lead to them. It does not change between start() and stop().
#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>

#include "descriptors/resolution.hpp"
#include "server/containers/module.hpp"
#include "server/containers/web/access_rules.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/containers/web/sessions.hpp"
#include "server/containers/web/static_files.hpp"

namespace reeve::containers {

struct Servlet {
  descriptors::Servlet descriptor;
  const Registration* registration = nullptr;  ///< null for the server's own servlet for static files
  const Binding* binding = nullptr;
  ObjectRef object;
};

class WebModule {
 public:
  using Match = PatternMap<const Servlet*>::Match;

  /// What answers at a path: a servlet, a file, a redirection or nothing.
  struct Target {
    Match servlet;
    const StaticFile* file = nullptr;
    std::string_view welcome_path;  ///< the welcome file's path in the module, if a folder was asked for
    bool lacks_slash = false;       ///< it names a folder that has a welcome file
    const Binding* file_binding = nullptr;

    const Servlet* found_servlet() const { return servlet.value != nullptr ? *servlet.value : nullptr; }
  };

  /// check_components() must have found no error in the module.
  WebModule(const Module& module, const descriptors::Resolution& resolution);

  /// Builds the servlets, in the order of load-on-startup. Throws Failure.
  void start();
  void stop();

  ApplicationContext& context() const { return module_.context(); }
  const std::string& name() const { return module_.name(); }
  const std::string& context_root() const { return module_.descriptor().context_root.value; }
  const std::string& realm() const { return module_.descriptor().security.realm; }
  const AccessRules& access_rules() const { return access_rules_; }
  const Sessions& sessions() const { return sessions_; }
  const std::deque<Servlet>& servlets() const { return servlets_; }

  /// `path` is a request's whole path. Nothing matches under WEB-INF or META-INF.
  Target find(std::string_view path) const;

  /// Null unless a servlet or a file answers.
  const Binding* binding_of(const Target& target) const;

  /// The error page for a status is a file or a servlet. At most one of these two finds it.
  const FixedPage* fixed_error_page(int status) const;
  Match error_servlet(int status) const;

 private:
  struct ErrorPage {
    Match servlet;
    FixedPage fixed;
  };

  /// The paths that these take do not include the context root.
  Target find_exactly(std::string_view path) const;
  const std::string* welcome_path(std::string_view folder) const;

  const ErrorPage* error_page(int status) const;
  void collect_welcome_paths();
  void collect_error_pages();

  const Module& module_;
  AccessRules access_rules_;
  Sessions sessions_;
  std::deque<Servlet> servlets_;
  std::deque<Servlet> file_servlets_;  ///< such as "default", whose paths lead to files
  PatternMap<const Servlet*> mappings_;
  StaticFiles files_;
  const Binding* files_binding_ = nullptr;
  std::map<std::string, std::string, std::less<>> welcome_paths_;  ///< by folder, without its last slash
  std::map<int, ErrorPage> error_pages_;
};

}  // namespace reeve::containers
