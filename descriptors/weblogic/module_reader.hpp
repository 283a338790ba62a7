// Merges a module's standard descriptors with WebLogic's. Any of the elements may be absent.
#pragma once

#include "descriptors/model/application.hpp"
#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// Reads everything but the work managers. `inherited` are the application's role assignments.
void read_web_module(const xml::Element& web_app, const xml::Element& weblogic_web_app,
                     const RoleAssignments& inherited, Module& module);

std::vector<Bean> read_beans(const xml::Element& ejb_jar, const xml::Element& weblogic_ejb_jar);

}  // namespace reeve::descriptors::weblogic
