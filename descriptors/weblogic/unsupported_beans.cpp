// What Reeve does not implement of ejb-jar.xml and weblogic-ejb-jar.xml. What only a message-driven bean may have is
// in message_source_reader.cpp.
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view no_transactions =
    "the server starts no transaction, so each statement and send commits unless the bean begins one";
constexpr std::string_view no_interceptors = "interceptors are never called";
constexpr std::string_view runs_as_caller = "a bean always runs as its caller";

void classify_bean(const Element& bean) {
  // Java's interfaces and method names have no counterpart, and a bean has no way to ask for its caller's roles.
  bean.leave_unused({"home", "remote", "local-home", "local", "business-local", "business-remote", "local-bean",
                     "security-role-ref", "timeout-method"});
  bean.warn_unsupported("transaction-type", no_transactions, {"Bean"});
  for (const Element& identity : bean.children("security-identity")) {
    identity.leave_unused({"use-caller-identity"});
    identity.warn_unsupported("run-as", runs_as_caller);
  }
  bean.warn_unsupported("timer", "it never fires; schedule it with a timer manager");
  bean.warn_unsupported("around-invoke", no_interceptors);
  bean.warn_unsupported("around-timeout", no_interceptors);
  report_unsupported_in_environment(bean);
}

void classify_session_bean(const Element& bean) {
  bean.leave_unused({"init-method"});
  for (const std::string_view name : {"after-begin-method", "before-completion-method", "after-completion-method"}) {
    bean.warn_unsupported(name, no_transactions);
  }
  for (const std::string_view name : {"pre-passivate", "post-activate"}) {
    bean.warn_unsupported(name, "the class's passivate() and activate() are called in its place");
  }
  bean.warn_unsupported("service-endpoint", "the bean is not published as a web service");
  bean.warn_unsupported("stateful-timeout", "use <session-timeout-seconds> in weblogic-ejb-jar.xml");
  bean.warn_unsupported("remove-method", "an instance stays until its caller removes it or it times out");
  bean.warn_unsupported("async-method", "the caller waits for the method; schedule work in its place");
  bean.warn_unsupported("init-on-startup", "use <initial-beans-in-free-pool> or on_start", {"false"});
  bean.warn_unsupported("depends-on", "beans start in the order in which they are declared");
  bean.warn_unsupported("concurrency-management-type", "an instance serves one call at a time", {"Container"});
  bean.warn_unsupported("concurrent-method", "an instance serves one call at a time, and other calls wait");
  bean.warn_unsupported("passivation-capable", "a stateful bean may always be passivated", {"true"});
}

void classify_ejb_jar(const Element& root) {
  // Relationships are between entity beans, which get their own warning.
  root.leave_unused({"ejb-client-jar", "relationships"});
  root.warn_unsupported("module-name", "a module is named after its folder");
  root.warn_unsupported("interceptors", no_interceptors);
  for (const Element& beans : root.children("enterprise-beans")) {
    for (const Element& bean : beans.children({"session", "message-driven"})) classify_bean(bean);
    for (const Element& bean : beans.children("session")) classify_session_bean(bean);
  }
  for (const Element& assembly : root.children("assembly-descriptor")) {
    assembly.leave_unused({"security-role", "application-exception"});
    assembly.warn_unsupported("interceptor-binding", no_interceptors);
    assembly.warn_unsupported("message-destination", "a link to it is looked up as the name of a queue or topic");
    for (const Element& transaction : assembly.children("container-transaction")) {
      transaction.leave_unused({"method"});
      transaction.warn_unsupported("trans-attribute", no_transactions, {"NotSupported", "Supports", "Never"});
    }
  }
}

void classify_kind_descriptor(const Element& descriptor) {
  descriptor.warn_unsupported("timer-descriptor", "timers are not stored, and end with their application");
  for (const Element& pool : descriptor.children("pool")) {
    pool.warn_unsupported("idle-timeout-seconds", "idle instances stay in the pool", {"0"});
  }
  if (descriptor.name() == "message-driven-descriptor") return;

  descriptor.leave_unused({"stateless-clustering", "persistent-store-dir", "allow-remove-during-transaction"});
  descriptor.warn_unsupported("business-interface-jndi-name-map", "give the bean a <jndi-name>");
  descriptor.warn_unsupported("allow-concurrent-calls", "a second call to an instance waits, and does not fail",
                              {"true"});
  for (const Element& cache : descriptor.children("stateful-session-cache")) cache.leave_unused({"cache-type"});
  for (const Element& clustering : descriptor.children("stateful-session-clustering")) {
    clustering.leave_unused({"home-is-clusterable", "home-load-algorithm", "home-call-router-class-name",
                             "use-serverside-stubs", "passivate-during-replication",
                             "calculate-delta-using-reflection"});
    clustering.warn_unsupported("replication-type", "an instance lives on one server", {"None"});
  }
}

void classify_weblogic_bean(const Element& bean) {
  // These are about remote calls, and no bean is called from outside its server.
  bean.leave_unused({"enable-call-by-reference", "clients-on-same-server", "iiop-security-descriptor",
                     "network-access-point", "remote-client-timeout", "stick-to-first-server"});
  for (const std::string_view name : {"run-as-principal-name", "run-as-identity-principal", "create-as-principal-name",
                                      "remove-as-principal-name", "passivate-as-principal-name"}) {
    bean.warn_unsupported(name, runs_as_caller);
  }
  bean.warn_unsupported("transaction-descriptor", "a transaction has no time limit");
  bean.warn_unsupported("jndi-binding", "give the bean a <jndi-name>");
  bean.warn_unsupported("singleton-session-descriptor", "there are no singleton beans");
  for (const Element& descriptor :
       bean.children({"stateless-session-descriptor", "stateful-session-descriptor", "message-driven-descriptor"})) {
    classify_kind_descriptor(descriptor);
  }
  report_unsupported_in_environment_targets(bean);
}

void classify_weblogic_ejb_jar(const Element& root) {
  // Roles matter only to <method-permission> and <run-as>, which are reported themselves.
  root.leave_unused({"weblogic-version", "security-role-assignment", "run-as-role-assignment", "idempotent-methods",
                     "enable-bean-class-redeploy", "disable-warning", "weblogic-compatibility",
                     "component-factory-class-name", "cdi-descriptor"});
  root.warn_unsupported("security-permission", "a library can do whatever the server's user can");
  root.warn_unsupported("transaction-isolation", "a transaction has the database's default isolation level");
  root.warn_unsupported("retry-methods-on-rollback", "a call that fails is not repeated");
  root.warn_unsupported("skip-state-replication-methods", "an instance lives on one server");
  root.warn_unsupported("timer-implementation", "each server runs its own timers", {"Local"});
  root.warn_unsupported("coherence-cluster-ref", "there is no Coherence cache");
  for (const Element& bean : root.children("weblogic-enterprise-bean")) {
    if (bean.children("entity-descriptor").empty()) classify_weblogic_bean(bean);
  }
  report_unsupported_in_environment_targets(root);
}

}  // namespace

void report_unsupported_in_beans(const Element& ejb_jar, const Element& weblogic_ejb_jar) {
  classify_ejb_jar(ejb_jar);
  classify_weblogic_ejb_jar(weblogic_ejb_jar);
}

}  // namespace reeve::descriptors::weblogic
