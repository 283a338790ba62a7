// What Reeve does not implement of application.xml, weblogic-application.xml and the names under java:comp/env.
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

void report_unsupported_in_environment(const Element& parent) {
  for (const Element& entry : parent.children("env-entry")) {
    entry.leave_unused({"injection-target", "mapped-name"});
    entry.warn_unsupported("lookup-name", "the entry has only its own <env-entry-value>");
  }
  // A library asks for what it needs by name, so Java's interfaces and fields do not matter.
  for (const Element& reference :
       parent.children({"resource-ref", "resource-env-ref", "message-destination-ref", "ejb-ref", "ejb-local-ref"})) {
    reference.leave_unused({"injection-target", "home", "remote", "local-home", "local"});
  }
  for (const std::string_view name : {"data-source", "jms-connection-factory", "jms-destination"}) {
    parent.warn_unsupported(name, "nothing is created; declare it in a module that config.xml names");
  }
  for (const std::string_view name : {"service-ref", "persistence-context-ref", "persistence-unit-ref", "mail-session",
                                      "connection-factory", "administered-object", "context-service",
                                      "managed-executor", "managed-scheduled-executor", "managed-thread-factory"}) {
    parent.warn_unsupported(name, "a lookup of its name finds nothing");
  }
  for (const std::string_view name : {"post-construct", "pre-destroy"}) {
    parent.warn_unsupported(name, "the method is never called; use the class's constructor and destructor");
  }
  parent.warn_unsupported("message-destination", "a link to it is looked up as the name of a queue or topic");
}

void report_unsupported_in_environment_targets(const Element& parent) {
  std::vector<Element> holders = parent.children("reference-descriptor");
  holders.push_back(parent);
  for (const Element& holder : holders) {
    holder.leave_unused({"service-reference-description"});  // its <service-ref> gets the warning
    holder.warn_unsupported("message-destination-descriptor",
                            "give the reference a <jndi-name> in a <resource-env-description>");
    for (const Element& description : holder.children({"resource-description", "resource-env-description"})) {
      description.warn_unsupported("resource-link", "give the reference a <jndi-name>");
      description.warn_unsupported("default-resource-principal", "the data source's own user is used");
    }
  }
}

void report_unsupported_in_application(const Element& application, const Element& weblogic_application) {
  // Modules always start in the order in which they are listed.
  application.leave_unused({"security-role", "library-directory", "initialize-in-order"});
  application.warn_unsupported("application-name", "an application is named after its folder, or by --name");
  for (const Element& module : application.children("module")) {
    module.leave_unused({"java"});  // a client, which no server runs
    module.warn_unsupported("alt-dd", "the module's own descriptor is read");
  }
  report_unsupported_in_environment(application);

  const Element& vendor = weblogic_application;
  vendor.leave_unused({"xml", "classloader-structure", "prefer-application-packages", "prefer-application-resources",
                       "fast-swap", "component-factory-class-name", "cdi-descriptor", "osgi-framework-reference"});
  for (const std::string_view name : {"listener", "startup", "shutdown"}) {
    vendor.warn_unsupported(name, "its class is never called; register on_start and on_stop in a library");
  }
  for (const std::string_view name : {"module", "jdbc-connection-pool"}) {
    vendor.warn_unsupported(name, "nothing is created; name the data source or JMS module in config.xml");
  }
  vendor.warn_unsupported("session-descriptor", "put it in each module's weblogic.xml");
  vendor.warn_unsupported("library-ref", "the library's modules are not merged into this application");
  vendor.warn_unsupported("singleton-service", "its class is never called");
  vendor.warn_unsupported("application-param", "it has no effect, and no library can read it");
  for (const Element& security : vendor.children("security")) security.leave_unused({"realm-name"});
  report_unsupported_in_environment_targets(vendor);
}

}  // namespace reeve::descriptors::weblogic
