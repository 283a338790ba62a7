// Reads what restricts access to a web module. What cannot be enforced is an error, so nothing deploys unprotected.
#pragma once

#include "descriptors/model/web.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

RoleAssignments read_role_assignments(const xml::Element& parent);

// Either element may be absent. `inherited` are the application's assignments.
Security read_security(const xml::Element& web_app, const xml::Element& weblogic_web_app,
                       const RoleAssignments& inherited);

}  // namespace reeve::descriptors::weblogic
