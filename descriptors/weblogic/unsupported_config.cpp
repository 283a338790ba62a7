// What Reeve does not implement of config.xml. WebLogic's schema has thousands of elements, so this names those that
// WebLogic writes into an ordinary domain. Any other gets the general warning.
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view own_logging = "logs are set up by the logging subsystem";

void classify_server(const Element& server) {
  server.leave_unused({"machine", "server-start", "java-compiler", "jta-migratable-target", "virtual-machine-name",
                       "server-diagnostic-config", "xml-entity-cache", "xml-registry", "web-service", "data-source",
                       "transaction-primary-channel-name", "jms-thread-pool-size", "default-file-store"});
  server.warn_unsupported("network-access-point",
                          "a server listens only at its <listen-port>, its <ssl> port and its admin port");
  server.warn_unsupported("log", own_logging);
  server.warn_unsupported("administration-port", "use <administration>");
  server.warn_unsupported("weblogic-plugin-enabled", "name the proxy in <trusted-proxy>", {"false"});
  server.warn_unsupported("startup-mode", "a server always starts serving", {"RUNNING"});
  server.warn_unsupported("tunneling-enabled", "there is no T3 to tunnel", {"false"});
  for (const Element& web : server.children("web-server")) {
    web.leave_unused({"accept-context-path-in-get-real-path", "wap-enabled"});
    web.warn_unsupported("https-keep-alive-secs", "<keep-alive-secs> applies to TLS too");
    for (const Element& log : web.children("web-server-log")) {
      log.warn_unsupported("rotation-type", "the access log is not rotated; use logrotate", {"none"});
    }
    web.warn_unsupported("keep-alive-enabled", "connections are always kept alive", {"true"});
    web.warn_unsupported("send-server-header-enabled", "no Server header is sent", {"false"});
    for (const std::string_view name : {"frontend-http-port", "frontend-https-port"}) {
      web.warn_unsupported(name, "a redirect to TLS names the server's own <ssl> port", {"0"});
    }
  }
}

}  // namespace

void report_unsupported_in_config(const Element& domain) {
  // WebLogic's own administration, which has no bearing on an application.
  domain.leave_unused({"domain-version", "configuration-version", "admin-server-name", "production-mode-enabled",
                       "machine", "migratable-target", "embedded-ldap", "jmx", "admin-console", "console-enabled",
                       "console-context-path", "console-extension-directory", "config-backup-enabled",
                       "deployment-configuration", "exalogic-optimizations-enabled", "guardian-enabled",
                       "internal-apps-deploy-on-demand-enabled", "wldf-system-resource"});
  domain.warn_unsupported("log", own_logging);
  domain.warn_unsupported("jta", "there are no distributed transactions");
  domain.warn_unsupported("mail-session", "a lookup of its name finds nothing");
  domain.warn_unsupported("jms-server", "its quotas and pauses do not apply; set them on each destination");
  for (const std::string_view name : {"file-store", "jdbc-store"}) {
    domain.warn_unsupported(name, "messages are stored in the domain's state folder");
  }
  for (const std::string_view name : {"startup-class", "shutdown-class"}) {
    domain.warn_unsupported(name, "its class is never called; register on_start and on_stop in a library");
  }
  for (const Element& security : domain.children("security-configuration")) {
    security.leave_unused(
        {"name", "default-realm", "credential-encrypted", "node-manager-username", "node-manager-password-encrypted"});
    security.warn_unsupported("realm", "users and groups come from 'reeve user add' or a <trusted-proxy>");
  }
  for (const Element& server : domain.children("server")) classify_server(server);
  for (const Element& cluster : domain.children("cluster")) {
    cluster.leave_unused({"cluster-address", "cluster-messaging-mode", "multicast-address", "multicast-port"});
  }
  for (const Element& deployment : domain.children("app-deployment")) {
    deployment.leave_unused({"staging-mode", "plan-staging-mode", "cache-in-app-directory"});
    deployment.warn_unsupported("security-dd-model", "only the descriptors' roles and constraints apply", {"DDOnly"});
  }
  for (const Element& module : domain.children("jms-system-resource")) {
    module.warn_unsupported("sub-deployment", "all of a module's destinations exist wherever the module is targeted");
  }
}

}  // namespace reeve::descriptors::weblogic
