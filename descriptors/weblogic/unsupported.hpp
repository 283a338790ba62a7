// The elements of each descriptor's schema that Reeve does not implement. Each is either harmless to ignore, and is
// listed in a note, or gets a warning that says what will differ. To implement one, move it from here to its reader.
// Any of the arguments may be absent.
#pragma once

#include "descriptors/xml/element.hpp"

namespace reeve::descriptors::weblogic {

// These take the roots of the files. They are called after the files' readers.
void report_unsupported_in_web_module(const xml::Element& web_app, const xml::Element& weblogic_web_app);
void report_unsupported_in_beans(const xml::Element& ejb_jar, const xml::Element& weblogic_ejb_jar);
void report_unsupported_in_application(const xml::Element& application, const xml::Element& weblogic_application);
void report_unsupported_in_config(const xml::Element& domain);
void report_unsupported_in_jdbc(const xml::Element& data_source);

// What web.xml, application.xml and each bean may declare under java:comp/env.
void report_unsupported_in_environment(const xml::Element& parent);
// What the WebLogic descriptor beside each of those may say about it.
void report_unsupported_in_environment_targets(const xml::Element& parent);

}  // namespace reeve::descriptors::weblogic
