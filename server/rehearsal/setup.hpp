// Makes a Setup from descriptors, and resolves one again with the code that the server uses.
#pragma once

#include <map>
#include <string>

#include "descriptors/resolution.hpp"
#include "server/rehearsal/recording.hpp"

namespace reeve::rehearsal {

/// Replaces all that comes from config.xml and the files that it names.
void set_domain(Setup& setup, const descriptors::Domain& domain);

void add_application(Setup& setup, const descriptors::Application& application, const descriptors::Domain& domain);

class ResolvedSetup {
 public:
  /// Throws std::runtime_error if a value is out of range, or a name is not defined.
  explicit ResolvedSetup(const Setup& setup);

  /// The work manager that the origin's tasks get. Null if its application is unknown, or they get a named pool.
  const descriptors::ResolvedWorkManager* work_manager_of(const Origin& origin) const;

 private:
  std::map<std::string, descriptors::Resolution> applications_;
};

}  // namespace reeve::rehearsal
