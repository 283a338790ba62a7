#include "server/deployment/dispatch/registered_routes.hpp"

#include <cstddef>

#include <fmt/format.h>

#include "descriptors/resolution.hpp"
#include "descriptors/text.hpp"
#include "server/containers/boundary/application_libraries.hpp"
#include "server/containers/web/servlet_list.hpp"

namespace reeve::deployment {

void add_registered_routes(descriptors::Application& application, const std::filesystem::path& folder,
                           const containers::Staging& staging, descriptors::Diagnostics& diagnostics) {
  descriptors::Diagnostics left_to_check;
  const auto classes = containers::ApplicationLibraries{application, folder, staging, left_to_check}.try_modules();
  for (std::size_t index = 0; index < classes.size(); ++index) {
    descriptors::Module& module = application.modules[index];
    if (!module.web) continue;
    if (!classes[index]) {
      diagnostics.note({}, fmt::format("the routes of module {} are not shown, because its libraries did not register "
                                       "them without a server; 'reeve check' says why",
                                       descriptors::quote(module.name)));
      continue;
    }
    for (const descriptors::Servlet& servlet : containers::list_servlets(module, *classes[index])) {
      descriptors::add_registered_servlet(module, servlet);
    }
  }
}

}  // namespace reeve::deployment
