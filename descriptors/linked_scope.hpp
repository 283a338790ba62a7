// The work managers of one scope (a module, an application or the domain), with the request classes and constraints
// that they name looked up. A name is looked for in this scope and then in each enclosing one. Each definition is
// checked once, however many work managers use it.
#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "descriptors/resolution.hpp"

namespace reeve::descriptors {

class LinkedScope {
 public:
  // `owner` gives the scope, application and module. `outer` and `domain` may be null, and must outlive this.
  LinkedScope(Identity owner, const Scheduling& scheduling, const LinkedScope* outer, const Domain* domain,
              Diagnostics& diagnostics);

  const std::vector<ResolvedWorkManager>& work_managers() const { return work_managers_; }

 private:
  using Key = std::pair<Kind, std::string>;

  Identity identity(Kind kind, const std::string& name) const;
  void add_constraint(const Constraint& constraint);
  void link_cases(const RequestClass& context);
  bool count_cases(const WorkManager& manager, std::size_t cases) const;
  void add_work_manager(const WorkManager& manager);
  // These report an error and return null, or an undefined constraint, if no scope defines the name.
  const ResolvedRequestClass* follow(const ClassReference& reference) const;
  std::optional<ResolvedConstraint> follow(Kind kind, const std::optional<Name>& name) const;
  void report_undefined(std::span<const Kind> kinds, const Name& name) const;

  Identity owner_;
  const LinkedScope* outer_;
  const Domain* domain_;
  Diagnostics& diagnostics_;
  std::map<Key, ResolvedRequestClass> classes_;
  std::map<Key, ResolvedConstraint> constraints_;
  std::vector<ResolvedWorkManager> work_managers_;
  mutable std::size_t cases_in_use_ = 0;  // kept in the outermost scope, for all the scopes inside it
};

// Explains that config.xml defines the name but targets it at other servers. Empty if that is not the case.
std::string why_left_out(const Domain* domain, std::initializer_list<std::string_view> elements, std::string_view name);

// Reports a name that only the domain could define: an error if there is a domain, and otherwise a warning.
void report_not_in_domain(const Domain* domain, std::string_view what, const Name& name, std::string suggestion,
                          Diagnostics& diagnostics);

// Reports the name and returns null if the domain has no such data source.
const DataSource* require_data_source(const Domain* domain, const Name& name, Diagnostics& diagnostics);

}  // namespace reeve::descriptors
