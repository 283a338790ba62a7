// What Reeve does not implement of web.xml and weblogic.xml.
#include "descriptors/weblogic/unsupported.hpp"

namespace reeve::descriptors::weblogic {

using xml::Element;

namespace {

constexpr std::string_view only_in_cookie = "a session's id is always sent in a cookie, and never in a URL";

void classify_servlet(const Element& servlet) {
  // The deploy fails unless the library registers a replacement, so nothing differs silently.
  for (const Element& page : servlet.children("jsp-file")) {
    page.ignore();
    page.diagnostics().note(page.location(),
                            "<jsp-file> is unused: the library must register this servlet under its <servlet-name>");
  }
  servlet.leave_unused({"async-supported"});
  servlet.warn_unsupported("run-as", "the servlet calls beans as its own caller");
}

void classify_web_xml(const Element& root) {
  // WebLogic does not use <distributable> either. The rest are for JSP pages and web fragments.
  root.leave_unused({"distributable", "jsp-config", "taglib", "absolute-ordering", "ordering", "name"});
  root.warn_unsupported("listener", "its class is never called; register on_start and on_stop in the library");
  root.warn_unsupported("module-name", "a module is named after its folder");
  root.warn_unsupported("default-context-path", "give the module a <context-root> in weblogic.xml");
  root.warn_unsupported("locale-encoding-mapping-list", "a reply's bytes are sent as the handler writes them");
  for (const std::string_view name : {"request-character-encoding", "response-character-encoding"}) {
    root.warn_unsupported(name, "text is never converted, and the default content type says UTF-8", {"UTF-8"});
  }
  for (const Element& servlet : root.children("servlet")) classify_servlet(servlet);
  for (const Element& config : root.children("session-config")) {
    config.warn_unsupported("tracking-mode", only_in_cookie, {"COOKIE"});
    for (const Element& cookie : config.children("cookie-config")) cookie.leave_unused({"comment"});
  }
  // A constraint that needs a form is an error already.
  for (const Element& login : root.children("login-config")) login.leave_unused({"form-login-config"});
  report_unsupported_in_environment(root);
}

void classify_session_descriptor(const Element& sessions) {
  // Tuning of WebLogic's own stores and of form logins. The session reader reports the store's other settings.
  sessions.leave_unused({"debug-enabled", "id-length", "auth-cookie-id-length", "cookie-comment",
                         "monitoring-attribute-name", "encode-session-id-in-query-params", "persistent-store-dir",
                         "persistent-store-cookie-name", "persistent-session-flush-interval",
                         "persistent-session-flush-threshold", "persistent-async-queue-timeout",
                         "jdbc-column-name-max-inactive-interval", "max-save-post-size", "save-post-timeout-secs",
                         "save-post-timeout-interval-secs"});
  sessions.warn_unsupported("tracking-enabled", "a handler that uses the session always gets one", {"true"});
  sessions.warn_unsupported("cookies-enabled", only_in_cookie, {"true"});
  sessions.warn_unsupported("url-rewriting-enabled", only_in_cookie, {"false"});
  sessions.warn_unsupported("sharing-enabled", "each web module has its own sessions", {"false"});
  sessions.warn_unsupported("invalidate-on-relogin", "a session is kept when another user logs in", {"false"});
  sessions.warn_unsupported("http-proxy-caching-of-cookies", "no Cache-Control header is added with the cookie",
                            {"true"});
}

void classify_container_descriptor(const Element& container) {
  // These are about class loading, forwarding, reloading in place and WebLogic's own I/O.
  container.leave_unused({"prefer-web-inf-classes",
                          "prefer-application-packages",
                          "prefer-application-resources",
                          "container-initializer-enabled",
                          "check-auth-on-forward",
                          "filter-dispatched-requests-enabled",
                          "retain-original-url",
                          "prefer-forward-query-string",
                          "fail-deploy-on-filter-init-error",
                          "servlet-reload-check-secs",
                          "resource-reload-check-secs",
                          "session-monitoring-enabled",
                          "optimistic-serialization",
                          "native-io-enabled",
                          "minimum-native-file-size",
                          "show-archived-real-path-enabled",
                          "temp-dir",
                          "index-directory-sort-by",
                          "redirect-content-type",
                          "redirect-content",
                          "disable-implicit-servlet-mappings",
                          "single-threaded-servlet-pool-size"});
  container.warn_unsupported("index-directory-enabled", "a folder's files are never listed", {"false"});
  container.warn_unsupported("default-mime-type", "a file of unknown type is sent as application/octet-stream",
                             {"application/octet-stream"});
  container.warn_unsupported("redirect-with-absolute-url", "a Location is sent as the handler gives it", {"false"});
  container.warn_unsupported("send-permanent-redirects", "a folder without its last slash gets a 302", {"false"});
  container.warn_unsupported("save-sessions-enabled", "sessions are always kept across a redeploy", {"true"});
  container.warn_unsupported("client-cert-proxy-enabled", "a certificate in a proxy's header is not read", {"false"});
  container.warn_unsupported("relogin-enabled", "a user who lacks the role gets a 403, and no new challenge",
                             {"false"});
  container.warn_unsupported("allow-all-roles", "the role * stands for the declared roles; write ** for every user",
                             {"false"});
  container.warn_unsupported("require-admin-traffic", "the module is served to everyone on the ordinary ports",
                             {"false"});
  container.warn_unsupported("access-logging-disabled", "its requests are in the server's access log", {"false"});
  container.warn_unsupported("referer-validation", "the Referer header is not checked", {"NONE"});
  container.warn_unsupported("langtag-revision", "Accept-Language is left to the handler");
}

void classify_weblogic_xml(const Element& root) {
  // These need a JVM. The run-as assignments matter only with <run-as>, which gets its own warning.
  root.leave_unused({"weblogic-version", "jsp-descriptor", "fast-swap", "component-factory-class-name",
                     "cdi-descriptor", "osgi-framework-reference", "run-as-role-assignment"});
  root.warn_unsupported("auth-filter", "its class is never called, so it restricts nobody");
  root.warn_unsupported("security-permission", "a library can do whatever the server's user can");
  root.warn_unsupported("virtual-directory-mapping", "only the module's own files are served");
  root.warn_unsupported("virtual-host-name", "the module answers for every host name");
  root.warn_unsupported("url-match-map", "patterns are matched as the servlet specification says");
  root.warn_unsupported("library-ref", "the library's servlets and files are not merged into this module");
  root.warn_unsupported("charset-params", "a request's parameters are never converted to another character set");
  root.warn_unsupported("logging", "the module logs through the logging subsystem of config.xml");
  root.warn_unsupported("ready-registration", "the server is ready once the module has started", {"false"});
  root.warn_unsupported("coherence-cluster-ref", "there is no Coherence cache");
  for (const Element& servlet : root.children("servlet-descriptor")) {
    servlet.warn_unsupported("run-as-principal-name", "the servlet calls beans as its own caller");
    servlet.warn_unsupported("init-as-principal-name", "the servlet is created by an anonymous caller");
    servlet.warn_unsupported("destroy-as-principal-name", "the servlet is destroyed by an anonymous caller");
  }
  for (const Element& sessions : root.children("session-descriptor")) classify_session_descriptor(sessions);
  for (const Element& container : root.children("container-descriptor")) classify_container_descriptor(container);
  report_unsupported_in_environment_targets(root);
}

}  // namespace

void report_unsupported_in_web_module(const Element& web_app, const Element& weblogic_web_app) {
  classify_web_xml(web_app);
  classify_weblogic_xml(weblogic_web_app);
}

}  // namespace reeve::descriptors::weblogic
