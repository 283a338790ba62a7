// Reads the logging subsystem, of any version.
#pragma once

#include "descriptors/model/logging.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::jboss {

Logging read_logging(const xml::Element& subsystem);

}  // namespace reeve::descriptors::jboss
