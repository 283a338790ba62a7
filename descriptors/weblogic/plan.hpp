// A deployment plan, which changes descriptors before they are read. What it sets has its location in the plan.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "descriptors/weblogic/plan_path.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

class Plan {
 public:
  // An absent element gives a plan that changes nothing.
  explicit Plan(const xml::Element& root);

  // Applies the plan's assignments for the descriptor whose root element is `root`, and creates the descriptor if the
  // module has none. `lone` says that the application has one module: the plan may then call it by any name, as long as
  // the plan names only one module.
  void apply(std::optional<xml::Node>& tree, std::string_view root, std::string_view module, bool lone);

  // Reports assignments to modules and descriptors that were never read.
  void report_unapplied(const std::vector<std::string>& modules) const;

  enum class Operation : std::uint8_t { add, replace, remove };

  struct Assignment {
    std::vector<PlanStep> path;
    std::string written_path;
    Location location;
    Operation operation = Operation::add;
    Located<std::vector<std::string>> values;
  };

 private:
  struct Override {
    Name module;
    std::string root;
    Location location;
    std::vector<Assignment> assignments;
    bool applied = false;
  };

  void read_variables(const xml::Element& definition);
  void read_descriptor(const xml::Element& element, const Name& module);
  std::optional<Assignment> read_assignment(const xml::Element& element) const;

  Diagnostics& diagnostics_;
  std::map<std::string, std::optional<Name>> variables_;  // none: nil
  std::vector<Override> overrides_;
  std::size_t assignments_ = 0;
  std::size_t bytes_added_ = 0;
};

// "store" for store.war, and likewise for .jar, .ear and .so.
std::string without_archive_suffix(std::string_view name);

}  // namespace reeve::descriptors::weblogic
