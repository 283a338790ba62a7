// Pairs the servlets that web.xml declares with the classes that a module's libraries register. It needs no loaded
// library, so `check` uses it as a deployment does.
#pragma once

#include <string>
#include <vector>

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"
#include "server/containers/registered_classes.hpp"

namespace reeve::containers {

/// The declared servlets, and then one for each registered class that none of them names. One that web.xml does not
/// map gets its registered path, except that a route has no URL patterns. One that the descriptors give no
/// dispatch policy or body limit of its own gets the registered one. `is_file_servlet` stays set only where no library
/// registers the class.
std::vector<descriptors::Servlet> list_servlets(const descriptors::Module& module,
                                                const std::vector<RegisteredClass>& classes);

/// The method of the requests that a route answers.
std::string method_of(const RegisteredClass& route);

/// Reports paths that are not valid or that two servlets or routes share, and pages that do not exist.
/// Reads the module's files.
void check_servlets(const descriptors::Module& module, const std::vector<RegisteredClass>& classes,
                    descriptors::Diagnostics& diagnostics);

}  // namespace reeve::containers
