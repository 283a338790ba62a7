// Each web module has its own sessions. If two modules set one cookie, each replaces the other's session id in the
// browser, and a user who moves between them loses a session.
#pragma once

#include "descriptors/diagnostics.hpp"
#include "descriptors/model/application.hpp"

namespace reeve::descriptors {

// Warns of each module that sets the same cookie as an earlier module of the application.
void report_shared_cookies(const Application& application, Diagnostics& diagnostics);

// Warns of each module that sets the same cookie as a module of `other`, unless that is a version of the same
// application.
void report_shared_cookies(const Application& application, const Application& other, Diagnostics& diagnostics);

}  // namespace reeve::descriptors
