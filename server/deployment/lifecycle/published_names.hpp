// The names by which an application is reached from outside: context roots and beans' global names. A stopped
// application keeps its names, so that callers are told that it is stopped and nobody else takes them.
#pragma once

#include "server/deployment/lifecycle/application_table.hpp"

namespace reeve::deployment {

class PublishedNames {
 public:
  /// `application` outlives this.
  explicit PublishedNames(const Deployed& application);

  /// Reports each name that another application has.
  void check(const NameTables& tables, descriptors::Diagnostics& diagnostics) const;

  /// Replaces the application's names, each table in one step.
  void publish(const NameTables& tables) const;

 private:
  const Deployed& application_;
  containers::NameTable<containers::WebModule>::Names routes_;
  containers::NameTable<containers::SessionBean>::Names beans_;
};

}  // namespace reeve::deployment
