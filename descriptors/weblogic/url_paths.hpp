// Reads URL patterns and context roots.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// A pattern that is probably a mistake is a warning in a mapping, and an error where it should protect something.
enum class PatternUse : std::uint8_t { mapping, protection };

std::optional<std::string> read_url_pattern(const xml::Element& element, PatternUse use);

// "/a/b", or empty for the root.
std::optional<Name> read_context_root(const xml::Element& element);

}  // namespace reeve::descriptors::weblogic
