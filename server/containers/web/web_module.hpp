// A web module's routes, servlets, filters and files, and the paths that lead to them. It does not change between
// start() and stop().
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "server/containers/module.hpp"
#include "server/containers/web/access_rules.hpp"
#include "server/containers/web/filter_list.hpp"
#include "server/containers/web/open_files.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/containers/web/route_table.hpp"
#include "server/containers/web/sessions/sessions.hpp"
#include "server/containers/web/static_files.hpp"

namespace reeve::containers {

/// What answers requests with application code: a servlet, a route or a WebSocket's handshake.
struct Servlet {
  descriptors::Servlet descriptor;
  const RegisteredClass* registered = nullptr;  ///< null where `registration` is
  const Registration* registration = nullptr;   ///< null for the server's own servlet for static files
  const Binding* binding = nullptr;
  ObjectRef object;

  bool is_websocket() const { return registered->kind == REEVE_WEBSOCKET; }
};

/// A filter, or the authenticator.
struct Interceptor {
  std::string name;
  ObjectRef object;
};

class WebModule {
 public:
  using Match = PatternMap<const Servlet*>::Match;

  /// What answers at a path: a servlet, a file, a redirection or nothing.
  struct Target {
    Match servlet;
    const StaticFile* file = nullptr;
    std::string_view substitute_path;  ///< the path in the module of the welcome file or fallback page that answers
    bool lacks_slash = false;          ///< it names a folder that has a welcome file
    const Binding* file_binding = nullptr;
    std::string allowed_methods;  ///< set if the path is a route's or a file's, but not for this method

    bool has_handler() const { return servlet.value != nullptr || file != nullptr; }
    const Servlet* found_servlet() const { return servlet.value != nullptr ? *servlet.value : nullptr; }
  };

  /// check_components() must have found no error in the module.
  explicit WebModule(const Module& module);

  /// Builds the authenticator, the filters and then the servlets, in the order of load-on-startup. Throws Failure.
  void start();
  void stop();

  ApplicationContext& context() const { return module_.context(); }
  const std::string& name() const { return module_.name(); }
  const std::string& context_root() const { return module_.descriptor().context_root.value; }
  const std::string& realm() const { return module_.descriptor().security.realm; }
  const AccessRules& access_rules() const { return access_rules_; }
  const descriptors::Module& descriptor() const { return module_.descriptor(); }
  const descriptors::ReplyOptions& reply_options() const { return module_.descriptor().replies; }
  const Sessions& sessions() const { return sessions_; }
  OpenFiles& open_files() const { return open_files_; }
  const std::deque<Servlet>& servlets() const { return servlets_; }

  /// Each is null if the module has none.
  const TokenCheck* token_check() const { return module_.token_check(); }
  const Interceptor* authenticator() const { return authenticator_ ? &*authenticator_ : nullptr; }

  /// Runs the token check and the authenticator.
  threads::Executor& sign_in_executor() const;

  /// Nothing matches under WEB-INF or META-INF.
  Target find(const http::Request& head) const;
  /// What answers a GET of a whole path.
  Target find(std::string_view path) const { return find(http::Request{.method = "GET", .path = path}); }

  /// The filters that run around `target`, outermost first. `path` is what follows the context root.
  std::vector<const Interceptor*> filters_for(std::string_view path, const Target& target, bool is_error_page) const;

  /// Null if nothing answers, unless the module has filters or checks who its callers are.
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
  std::optional<Target> find_route(std::string_view method, std::string_view path, const Target& otherwise) const;
  bool falls_back(const http::Request& head, std::string_view path) const;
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
  RouteTable routes_;
  FilterList filter_list_;
  std::vector<Interceptor> filters_;  ///< in the order of filter_list_
  std::optional<Interceptor> authenticator_;
  const Binding* authenticator_binding_ = nullptr;  ///< null unless it names a dispatch policy
  StaticFiles files_;
  mutable OpenFiles open_files_{context().quotas.open_files};
  const Binding* default_binding_ = nullptr;  ///< for files, and for filters in front of no servlet
  std::map<std::string, std::string, std::less<>> welcome_paths_;  ///< by folder, without its last slash
  std::map<int, ErrorPage> error_pages_;
};

}  // namespace reeve::containers
