// Reads what restricts access to a web module. What cannot be enforced is an error, so nothing deploys unprotected.
#pragma once

#include <vector>

#include "descriptors/model/web.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

RoleAssignments read_role_assignments(const xml::Element& parent);

// Either element may be absent. `inherited` are the application's assignments.
Security read_security(const xml::Element& web_app, const xml::Element& weblogic_web_app,
                       const RoleAssignments& inherited);

// Reads the <security-role-ref> elements of a <servlet>.
Parameters read_role_links(const xml::Element& servlet);

// Warns of a link to a role that the module neither declares, assigns nor names in a constraint.
void check_role_links(const std::vector<Servlet>& servlets, const Security& security, Diagnostics& diagnostics);

}  // namespace reeve::descriptors::weblogic
