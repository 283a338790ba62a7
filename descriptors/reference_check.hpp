// Checks what an application's components name: dispatch policies, resource references and message sources.
#pragma once

#include "descriptors/resolution.hpp"

namespace reeve::descriptors {

void check_references(const Application& application, const Domain* domain, const Resolution& resolution,
                      Diagnostics& diagnostics);

}  // namespace reeve::descriptors
