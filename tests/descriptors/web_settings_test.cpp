// Security constraints, role links, the session cookie and the servlet for static files.
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using WebSettings = DescriptorTest;

std::string constraint_on(const std::string& pattern, const std::string& methods) {
  return tag("security-constraint",
             tag("web-resource-collection", tag("url-pattern", pattern) + methods) + "<auth-constraint/>");
}

std::string cookie_config(const std::string& body) { return tag("session-config", tag("cookie-config", body)); }

std::string cookie_attribute(const std::string& name, const std::string& value) {
  return tag("attribute", tag("attribute-name", name) + tag("attribute-value", value));
}

TEST_F(WebSettings, APatternWhoseConstraintsListMethodsGetsOneWarning) {
  web_xml(constraint_on("/admin/*", tag("http-method", "POST")) + constraint_on("/admin/*", tag("http-method", "GET")) +
          constraint_on("/*", ""));
  application();
  EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("warning: at '/admin/*'"), HasSubstr("cover only GET, POST,"),
                                            HasSubstr("<deny-uncovered-http-methods/>"))));
}

TEST_F(WebSettings, MethodsThatAreAllCoveredGetNoDiagnostic) {
  const std::string get = constraint_on("/a", tag("http-method", "GET"));
  const auto all_but = [](const std::string& method) {
    return constraint_on("/a", tag("http-method-omission", method));
  };
  for (const std::string& body : {get + "<deny-uncovered-http-methods/>", get + constraint_on("/a", ""),
                                  get + all_but("GET"), all_but("GET") + all_but("PUT")}) {
    web_xml(body);
    application();
    EXPECT_EQ(diagnostics.to_string(), "") << body;
  }
  web_xml(get + all_but("PUT"));
  application();
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("note: at '/a' no security constraint covers PUT\n"));
}

std::string session_store(const std::string& type, const std::string& more) {
  return tag("session-descriptor", tag("persistent-store-type", type) + more);
}

TEST_F(WebSettings, SessionsInADatabaseTakeEitherNameOfTheirDataSource) {
  weblogic_xml(session_store("JDBC", tag("persistent-store-pool", "Db") + tag("persistent-store-table", "Visits_2") +
                                         tag("invalidation-interval-secs", "5")));
  const SharedSessionStore store = present(application().modules.at(0).sessions.shared_store);
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_EQ(store.data_source.value, "Db");
  EXPECT_EQ(store.table, "visits_2");
  EXPECT_EQ(store.sweep_interval, 5s);

  weblogic_xml(session_store("async-jdbc", tag("persistent-data-source-jndi-name", "jdbc/db")));
  EXPECT_EQ(present(application().modules.at(0).sessions.shared_store).data_source.value, "jdbc/db");
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(WebSettings, WhatASessionStoreCannotDoIsAWarning) {
  weblogic_xml(session_store("replicated", tag("persistent-store-pool", "Db")));
  EXPECT_FALSE(application().modules.at(0).sessions.shared_store);
  EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("warning: "), HasSubstr("jdbc shares sessions"))));

  const std::string pool = tag("persistent-store-pool", "Db");
  for (const std::string& setting :
       {tag("persistent-store-table", "a\"; DROP TABLE b"), tag("persistent-store-table", "1st"),
        tag("persistent-store-table", std::string(49, 'a')), tag("invalidation-interval-secs", "0"),
        tag("jdbc-connection-timeout-secs", "120"), tag("persistent-data-source-jndi-name", "jdbc/other")}) {
    weblogic_xml(session_store("jdbc", pool + setting));
    EXPECT_EQ(present(application().modules.at(0).sessions.shared_store).table, "reeve_sessions");
    EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning: " + setting.substr(0, setting.find('>'))))) << setting;
  }
}

TEST_F(WebSettings, WhatLooksRightAndWouldDoNothingIsAWarning) {
  const auto gzip = [](const std::string& content) {
    return tag("container-descriptor", tag("gzip-compression", content));
  };
  for (const auto& [setting, advice] : std::vector<std::pair<std::string, std::string>>{
           {tag("session-descriptor", tag("persistent-store-pool", "Db")), "unless <persistent-store-type> is jdbc"},
           {tag("persistent-store-type", "jdbc"), "it belongs in <session-descriptor>"},
           {tag("gzip-compression", tag("enabled", "true")), "it belongs in <container-descriptor>"},
           {gzip(tag("content-type", "javascript")), "a content type has a slash"},
           {tag("cache-control", tag("url-pattern", "/docs/{id}") + tag("value", "no-store")),
            "did you mean '/docs/*'"}}) {
    weblogic_xml(setting);
    application();
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("warning: "), HasSubstr(advice)))) << setting;
  }
  weblogic_xml(gzip("false"));
  EXPECT_FALSE(application().modules.at(0).replies.gzip);
}

TEST_F(WebSettings, ARoleLinkMustLeadToARole) {
  const auto link = [](const std::string& name, const std::string& role) {
    return tag("security-role-ref", tag("role-name", name) + tag("role-link", role));
  };
  web_xml(tag("servlet", tag("servlet-name", "S") + link("boss", "manager") + link("manager", "") +
                             link("temp", "intern") + link("boss", "intern")) +
          tag("security-role", tag("role-name", "manager")));
  EXPECT_EQ(application().modules.at(0).servlets.at(0).role_links,
            (Parameters{{"boss", "manager"}, {"manager", "manager"}, {"temp", "intern"}}));
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning: <role-name> is 'boss', but an earlier"),
                                      HasSubstr("warning: the servlet 'S' refers to the role 'intern'")));
}

TEST_F(WebSettings, TheCookieOfWebXmlOverridesThatOfWeblogicXml) {
  weblogic_xml(tag("session-descriptor", tag("cookie-path", "/a") + tag("cookie-domain", ".example.com") +
                                             tag("cookie-max-age-secs", "60") + tag("cookie-http-only", "no")));
  SessionCookie cookie = application().modules.at(0).sessions.cookie;
  EXPECT_EQ(cookie.path, "/a");
  EXPECT_EQ(cookie.max_age, 60s);
  EXPECT_FALSE(cookie.http_only);

  web_xml(cookie_config(tag("path", "/") + "<domain/>" + tag("max-age", "-1") + tag("http-only", "true") +
                        cookie_attribute("samesite", "strict") + cookie_attribute("Partitioned", "")));
  cookie = application().modules.at(0).sessions.cookie;
  EXPECT_EQ(cookie.path, "/");
  EXPECT_EQ(cookie.domain, ".example.com");
  EXPECT_FALSE(cookie.max_age);
  EXPECT_TRUE(cookie.http_only);
  EXPECT_EQ(cookie.same_site, "Strict");
  EXPECT_EQ(cookie.other_attributes, (Parameters{{"Partitioned", ""}}));
  EXPECT_EQ(diagnostics.to_string(), "");
}

// Release 0.1.0 did not read these, so a fault in one must not stop a deploy.
TEST_F(WebSettings, AFaultInTheCookieIsAWarningAndTheDefaultIsUsed) {
  for (const std::string& setting :
       {tag("path", "/;SameSite=None"), tag("path", "/a&#13;&#10;X-Forged:1"), tag("path", "shop"),
        tag("path", "/" + std::string(1024, 'a')), tag("path", "${UNSET}"), tag("path", "<a/>"),
        tag("domain", "https://example.com"), tag("max-age", "0"), tag("max-age", "1h"), tag("http-only", "maybe"),
        tag("max-age", "-1") + tag("max-age", "5"), cookie_attribute("SameSite", "Lux"), cookie_attribute("a b", "c"),
        cookie_attribute("Domain", "example.com"), cookie_attribute("Priority", "High; Secure")}) {
    SCOPED_TRACE(setting);
    web_xml(cookie_config(setting));
    const SessionCookie cookie = application().modules.at(0).sessions.cookie;
    EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning: ")));
    EXPECT_EQ(cookie.path + cookie.domain + cookie.same_site, "Lax");
    EXPECT_TRUE(cookie.http_only && !cookie.max_age && cookie.other_attributes.empty());
  }
}

TEST_F(WebSettings, TwoModulesThatSetOneCookieGetAWarning) {
  const auto with_cookie = [this](const std::string& module, const std::string& settings) {
    write("shop/" + module + "/WEB-INF/web.xml", tag("web-app", cookie_config(settings)));
  };
  with_cookie("a", tag("path", "/"));
  with_cookie("b", tag("path", "/") + tag("name", "B"));
  with_cookie("c", "");
  with_cookie("d", tag("path", "/"));
  application();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("the module 'd' sets the same session cookie as the module 'a'")));
}

TEST_F(WebSettings, TheServletForStaticFilesIsKnownByItsNameOrItsClass) {
  const std::string listings = tag("init-param", tag("param-name", "listings") + tag("param-value", "true"));
  web_xml(
      tag("servlet", tag("servlet-name", "Files") + tag("servlet-class", "weblogic.servlet.FileServlet") + listings) +
      tag("servlet", tag("servlet-name", "FileServlet") + tag("servlet-class", "Own")) +
      tag("servlet-mapping", tag("servlet-name", "default") + tag("url-pattern", "/css/*")));
  const std::vector<Servlet> servlets = application().modules.at(0).servlets;
  EXPECT_TRUE(servlets.at(0).is_file_servlet);
  EXPECT_FALSE(servlets.at(1).is_file_servlet);
  EXPECT_TRUE(servlets.at(2).is_file_servlet);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("its <init-param> is ignored")));
}

}  // namespace
}  // namespace reeve::descriptors
