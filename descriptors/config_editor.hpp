// Edits the work managers, request classes and constraints of config.xml. Pure functions from the file's bytes to its
// new bytes, which keep comments, order, indentation, line ends and encoding.
//
// Values and references are not checked here: pass the result to read_domain() as `config_text` before writing it.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "descriptors/model/scheduling.hpp"

namespace reeve::descriptors {

// Says why an edit was refused, in words for the operator.
class EditError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Settings are "key=value". A key is a child element (`count=8`) or a path to one
// (`work-manager-shutdown-trigger.stuck-thread-count=2`); a context class takes `user:NAME=CLASS` and
// `group:NAME=CLASS`. An empty value removes the setting. The cases that are given end up in the given order: a case
// moves forward only as far as that needs, and a new one is otherwise added last.
std::string config_create(std::string_view config, Kind kind, std::string_view name,
                          std::span<const std::string> settings);
std::string config_set(std::string_view config, Kind kind, std::string_view name,
                       std::span<const std::string> settings);

// Throws if another part of config.xml refers to the entry. Whether an application uses it is for the caller to check.
std::string config_delete(std::string_view config, Kind kind, std::string_view name);

struct ConfigEntry {
  Kind kind = Kind::work_manager;
  std::string name;
  int line = 0;
  std::vector<std::pair<std::string, std::string>> settings;  // as config_set() takes them
};

// Lists every entry, or those of one kind, or the one with this name. Throws if no entry has the name.
std::vector<ConfigEntry> config_show(std::string_view config, std::optional<Kind> kind = {},
                                     std::string_view name = {});

}  // namespace reeve::descriptors
