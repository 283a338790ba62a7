// Reads <bearer-tokens>. Any fault in it is an error, so that no application deploys with a weaker check than it asked
// for.
#pragma once

#include <optional>

#include "descriptors/model/tokens.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// Returns none if the element is absent.
std::optional<BearerTokens> read_bearer_tokens(const xml::Element& element);

}  // namespace reeve::descriptors::weblogic
