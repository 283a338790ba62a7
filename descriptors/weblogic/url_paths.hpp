// Reads URL patterns and context roots.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// A pattern that is probably a mistake is a warning in a mapping, and an error where it should protect something.
enum class PatternUse : std::uint8_t { mapping, protection };

std::optional<std::string> read_url_pattern(const xml::Element& element, PatternUse use);

// The valid patterns among the children of that name, which is a literal.
std::vector<std::string> read_url_patterns(const xml::Element& parent, std::string_view child_name, PatternUse use);

// The path of a file or servlet within a module, with a first slash, as requests' paths have it.
std::optional<Name> read_page_path(const xml::Element& element);

// "/a/b", or empty for the root.
std::optional<Name> read_context_root(const xml::Element& element);

}  // namespace reeve::descriptors::weblogic
