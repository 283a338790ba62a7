// Pairs the filters that web.xml declares with the classes that a module's libraries register, and says which of them
// run for a request. It needs no loaded library, so `check` uses it as a deployment does.
#pragma once

#include <string_view>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "server/containers/registered_classes.hpp"

namespace reeve::containers {

/// Immutable.
class FilterList {
 public:
  struct Request {
    std::string_view path;        ///< what follows the context root
    std::string_view other_path;  ///< of the welcome file or fallback page that answers; may be empty
    std::string_view servlet;     ///< the name of the servlet or route that answers; may be empty
    bool is_error_page = false;
  };

  FilterList(const descriptors::Module& module, const std::vector<RegisteredClass>& classes);

  /// The declared filters, and then one for each registered class that none of them names.
  const std::vector<descriptors::Filter>& filters() const { return filters_; }

  /// Positions in filters(), outermost first, and each at most once. As the servlet specification has it, web.xml's
  /// mappings by URL pattern come first, and its mappings by servlet name last. Those from code stand between them.
  std::vector<std::size_t> chain_for(const Request& request) const;

 private:
  struct Mapping {
    std::size_t filter;
    descriptors::FilterMapping rule;
  };

  friend void check_filters(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                            descriptors::Diagnostics& diagnostics);

  std::vector<descriptors::Filter> filters_;
  std::vector<Mapping> mappings_;
};

/// Reports filters that would never run, and mappings that are not valid or name no servlet.
void check_filters(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                   descriptors::Diagnostics& diagnostics);

}  // namespace reeve::containers
