// Reads work managers, request classes and constraints into one scope, from one file or several.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "descriptors/model/scheduling.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// In config.xml a work manager's parts are names. In an application's descriptors they are definitions, and names go
// in elements that end with -name.
enum class Grammar : std::uint8_t { config, descriptor };

class SchedulingReader {
 public:
  SchedulingReader(Grammar grammar, Scheduling& scope) : grammar_(grammar), scope_(scope) {}

  // Reads the definitions among the children of `parent`.
  void read(const xml::Element& parent);

 private:
  struct Definition {
    std::size_t index = 0;
    bool is_inline = false;
  };

  void read_work_manager(const xml::Element& element);
  std::optional<ClassReference> read_class_use(const xml::Element& use, const std::string& owner);
  std::optional<Name> read_constraint_use(const xml::Element& use, const std::string& owner);
  // `owner` is the name of the work manager or class that holds an inline definition. It is empty for a stand-alone
  // one.
  std::optional<Name> read_class(const xml::Element& element, Kind kind, const std::string& owner);
  std::optional<Name> read_constraint(const xml::Element& element, Kind kind, const std::string& owner);
  std::vector<ContextCase> read_cases(const xml::Element& element, const std::string& owner);
  std::optional<Name> read_name_and_targets(const xml::Element& element, const std::string& owner,
                                            Targets& targets) const;
  xml::Element value(const xml::Element& element, std::string_view name) const;

  template <typename Item>
  void define(std::vector<Item>& items, Item item, Kind kind, const xml::Element& element, bool is_inline);

  Grammar grammar_;
  Scheduling& scope_;
  std::map<std::pair<Kind, std::string>, Definition> definitions_;
};

// The servers and clusters in the element's <target>.
Targets read_targets(const xml::Element& element);

// None when the element is absent or its count is 0.
std::optional<StuckTrigger> read_stuck_trigger(const xml::Element& element);

}  // namespace reeve::descriptors::weblogic
