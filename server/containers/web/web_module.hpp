// A web module's servlets and the paths that lead to them. It does not change between start() and stop().
#pragma once

#include <deque>
#include <string>
#include <string_view>

#include "descriptors/resolution.hpp"
#include "server/containers/module.hpp"
#include "server/containers/web/access_rules.hpp"
#include "server/containers/web/pattern_map.hpp"
#include "server/containers/web/sessions.hpp"

namespace reeve::containers {

struct Servlet {
  descriptors::Servlet descriptor;
  const Registration* registration = nullptr;
  const Binding* binding = nullptr;
  ObjectRef object;
};

class WebModule {
 public:
  using Match = PatternMap<const Servlet*>::Match;

  /// Pairs the descriptor's servlets with those that the libraries register. Problems go to `diagnostics`.
  WebModule(const Module& module, const descriptors::Resolution& resolution, descriptors::Diagnostics& diagnostics);

  /// Builds the servlets, in the order of load-on-startup. Throws Failure.
  void start();
  void stop();

  Context& context() const { return module_.context(); }
  const std::string& name() const { return module_.name(); }
  const std::string& context_root() const { return module_.descriptor().context_root.value; }
  const std::string& realm() const { return module_.descriptor().security.realm; }
  const AccessRules& access_rules() const { return access_rules_; }
  const Sessions& sessions() const { return sessions_; }
  const std::deque<Servlet>& servlets() const { return servlets_; }

  /// `path` is a request's whole path. Nothing matches under WEB-INF or META-INF.
  Match match(std::string_view path) const;

 private:
  void collect_servlets(descriptors::Diagnostics& diagnostics);
  void map_servlets(descriptors::Diagnostics& diagnostics);

  const Module& module_;
  AccessRules access_rules_;
  Sessions sessions_;
  std::deque<Servlet> servlets_;
  PatternMap<const Servlet*> mappings_;
};

}  // namespace reeve::containers
