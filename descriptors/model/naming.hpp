// What a web module or a bean declares under java:comp/env, as plain values. Names are kept without that prefix.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "descriptors/location.hpp"

namespace reeve::descriptors {

enum class ReferenceKind : std::uint8_t {
  work_manager,
  timer_manager,
  data_source,
  destination,
  connection_factory,
  bean,
  other,  // no type was given, or one that Reeve has no counterpart of
};

// A resource-ref, resource-env-ref, ejb-ref or ejb-local-ref.
struct ResourceReference {
  std::string name;
  Location location;
  ReferenceKind kind = ReferenceKind::other;
  std::string type;  // as written
  Name target;       // WebLogic's jndi-name for it, else lookup-name, mapped-name or ejb-link, else its own name
};

enum class EntryType : std::uint8_t { string, boolean, integer, floating };

struct EnvEntry {
  std::string name;
  Location location;
  EntryType type = EntryType::string;
  std::string value;  // fits its type: "true" or "false", or a number that std::from_chars reads
};

struct Naming {
  std::vector<ResourceReference> references;
  std::vector<EnvEntry> entries;  // those that have a value
};

}  // namespace reeve::descriptors
