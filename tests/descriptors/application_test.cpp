#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using Applications = DescriptorTest;

std::string mapping_xml(const std::string& servlet, const std::string& pattern) {
  return tag("servlet-mapping", tag("servlet-name", servlet) + tag("url-pattern", pattern));
}

std::string protection_xml(const std::string& collection, const std::string& more) {
  return tag("security-constraint", tag("web-resource-collection", collection) + more);
}

TEST_F(Applications, ModulesAreFoundWithoutApplicationXml) {
  const auto library = write("shop.ear/store.war/WEB-INF/lib/store.so", "");
  write("shop.ear/billing/META-INF/lib/billing.so", "");
  write("shop.ear/docs/readme", "");
  const Application read = application("shop.ear/");
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_EQ(read.name, "shop");
  ASSERT_EQ(read.modules.size(), 2U);
  EXPECT_FALSE(read.modules[0].web);
  EXPECT_EQ(read.modules[0].libraries.size(), 1U);
  EXPECT_EQ(read.modules[1].context_root.value, "/store");
  EXPECT_THAT(read.modules[1].libraries, ElementsAre(library));
}

TEST_F(Applications, ApplicationXmlNamesArchivesAndItsContextRootWins) {
  write("shop/store/WEB-INF/weblogic.xml", tag("weblogic-web-app", "<context-root>loses</context-root>"));
  write("shop/spare/WEB-INF/web.xml", "<web-app/>");
  write("shop/META-INF/application.xml", R"(<application>
    <module><web><web-uri>store.war</web-uri><context-root>a//b/</context-root></web></module>
    <module><ejb>gone.jar</ejb></module>
    <module><ejb>../shop</ejb></module></application>)");
  EXPECT_EQ(application().modules.at(0).context_root.value, "/a/b");
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr("no folder 'gone'"), HasSubstr("not inside"), HasSubstr("spare: warning")));
}

TEST_F(Applications, TwoModulesCannotShareAContextRoot) {
  for (const char* file : {"shop/a/WEB-INF/weblogic.xml", "shop/b/WEB-INF/weblogic.xml"}) {
    write(file, tag("weblogic-web-app", "<context-root>/</context-root>"));
  }
  application_options.display_prefix = "apps/shop/";
  EXPECT_EQ(application().modules.at(0).context_root.value, "");
  EXPECT_THAT(problems(),
              ElementsAre(AllOf(HasSubstr("apps/shop/b/WEB-INF/weblogic.xml:1"), HasSubstr("duplicate context root"))));
}

TEST_F(Applications, ALoneModuleLibraryOrDescriptorIsAnApplication) {
  const auto library = write("hello.so", "");
  const Module bare = application("hello.so").modules.at(0);
  EXPECT_THAT(bare.libraries, ElementsAre(library));
  EXPECT_EQ(bare.context_root.value, "/hello");
  write("any.xml", tag("weblogic-ejb-jar", named("work-manager", "W")));
  EXPECT_EQ(application("any.xml").modules.at(0).scheduling.work_managers.size(), 1U);
  web_xml("");
  application_options.name = "given";
  EXPECT_EQ(application().modules.at(0).context_root.value, "/given");
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Applications, WhatIsNoApplicationOrIsMisplacedIsReported) {
  application("absent");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("No such file")));
  write("shop/notes", "");
  application();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("holds no module")));
  write("shop/WEB-INF/Weblogic.xml", "");
  application();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("did you mean WEB-INF/weblogic.xml?")));
}

TEST_F(Applications, ReadsServlets) {
  web_xml(mapping_xml("Report", "/report/*") + mapping_xml("Report", "*.csv") + mapping_xml("Registered", "") +
          tag("servlet", R"(<servlet-name>Report</servlet-name><servlet-class>com.example.Report</servlet-class>
            <init-param><param-name>rows</param-name><param-value>5</param-value></init-param><load-on-startup>2</load-on-startup>)"));
  const auto servlets = application().modules.at(0).servlets;
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_THAT(servlets.at(0).url_patterns, ElementsAre("/report/*", "*.csv"));
  EXPECT_EQ(servlets.at(0).init_parameters.at("rows"), "5");
  EXPECT_EQ(servlets.at(0).load_on_startup, 2);
  EXPECT_FALSE(servlets.at(1).declared);
  EXPECT_EQ(servlets.at(1).class_name, "Registered");
}

TEST_F(Applications, RefusesWhatWouldRouteWronglyOrProtectNothing) {
  const std::string admins = "<auth-constraint><role-name>admin</role-name></auth-constraint>";
  const std::string all = "<url-pattern>/*</url-pattern>";
  const std::vector<std::pair<std::string, std::string>> cases{
      {mapping_xml("A", "/a") + mapping_xml("B", "/a"), "already mapped to 'A'"},
      {mapping_xml("A", "report"), "did you mean '/report'?"},
      {mapping_xml("A", "/a/../b"), "no request's path can match"},
      {"<filter-mapping><filter-name>F</filter-name></filter-mapping>", "<url-pattern>"},
      {"<security-constriant/>", "did you mean security-constraint?"},
      {protection_xml(all, "<auth-constriant/>"), "did you mean auth-constraint?"},
      {protection_xml("<url-pattern>/admin*</url-pattern>", admins), "no wildcard"},
      {protection_xml("<url-pattern>/a%20b/*</url-pattern>", admins), "write the character itself"},
      {protection_xml("<url-pattern>*.%63sv</url-pattern>", admins), "write the character itself"},
      {protection_xml("<url-pattern>*.csv?all</url-pattern>", admins), "an extension is"},
      {protection_xml(all + "<http-method>get</http-method>", admins), "in capitals"},
      {protection_xml(all, admins) + tag("login-config", "<auth-method>FORM</auth-method>"), "only BASIC"}};
  for (const auto& [body, message] : cases) {
    web_xml(body);
    application();
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("error"), HasSubstr(message))));
  }
  web_xml(tag("login-config", "<auth-method>FORM</auth-method>"));
  application();
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(Applications, RolesComeFromTheModuleThenTheApplicationThenTheirName) {
  const auto assignment = [](const std::string& role, const std::string& principal) {
    return tag("security-role-assignment", tag("role-name", role) + tag("principal-name", principal));
  };
  web_xml(protection_xml(
              "<url-pattern>/a/*</url-pattern><http-method-omission>GET</http-method-omission>",
              tag("auth-constraint", "<role-name>a</role-name><role-name>b</role-name><role-name>c</role-name>") +
                  tag("user-data-constraint", "<transport-guarantee>CONFIDENTIAL</transport-guarantee>")) +
          protection_xml("<url-pattern>/closed</url-pattern>", "<auth-constraint/>"));
  weblogic_xml(assignment("a", "ann"));
  write("shop/META-INF/weblogic-application.xml",
        tag("weblogic-application", tag("security", assignment("a", "hidden") + assignment("b", "bob"))));
  const Security security = application().modules.at(0).security;
  EXPECT_THAT(problems(), IsEmpty());
  EXPECT_EQ(security.role_assignments, (RoleAssignments{{"a", {"ann"}}, {"b", {"bob"}}, {"c", {"c"}}}));
  EXPECT_TRUE(security.constraints.at(0).needs_tls);
  EXPECT_THAT(security.constraints.at(0).collections.at(0).omitted_methods, ElementsAre("GET"));
  EXPECT_THAT(present(security.constraints.at(1).roles), IsEmpty());
}

TEST_F(Applications, TheSessionTimeoutOfWebXmlWins) {
  weblogic_xml(tag("session-descriptor", "<timeout-secs>5</timeout-secs><idle-timeout-secs>1</idle-timeout-secs>"));
  EXPECT_EQ(application().modules.at(0).sessions.timeout, 5s);
  web_xml(tag("session-config", "<session-timeout>2</session-timeout>"));
  const SessionSettings sessions = application().modules.at(0).sessions;
  EXPECT_EQ(sessions.timeout, 120s);
  EXPECT_EQ(sessions.idle_timeout, 1s);
}

TEST_F(Applications, ReferencesAreMappedAndCheckedAndEntriesFitTheirType) {
  const auto entry = [](const std::string& type, const std::string& value) {
    return tag("env-entry", tag("env-entry-name", type) + tag("env-entry-type", "java.lang." + type) +
                                tag("env-entry-value", value));
  };
  web_xml(
      entry("Boolean", "True") + entry("Byte", "128") +
      tag("resource-ref", "<res-ref-name>java:comp/env/db</res-ref-name><res-type>javax.sql.DataSource</res-type>"));
  weblogic_xml(tag("resource-description", "<res-ref-name>db</res-ref-name><jndi-name>jdbc/orders</jndi-name>"));
  const Application read = application();
  EXPECT_EQ(read.modules.at(0).naming.entries.at(0).value, "true");
  const Domain empty;
  const Resolution resolution{read, &empty, diagnostics};
  EXPECT_THAT(problems(),
              ElementsAre(HasSubstr("from -128 to 127"), HasSubstr("error: there is no data source 'jdbc/orders'")));
}

TEST_F(Applications, AReferenceMayBeDescribedTwiceOnlyAlike) {
  const auto described = [](const std::string& target) {
    return tag("resource-description", tag("res-ref-name", "db") + tag("jndi-name", target));
  };
  weblogic_xml(described("a") + tag("reference-descriptor", described("a") + described("b")));
  EXPECT_EQ(application().modules.at(0).naming.references.at(0).target.value, "a");
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("'db' is already bound to 'a'")));
}

TEST_F(Applications, BeansMergeTheirTwoDescriptors) {
  const auto property = [](const std::string& name, const std::string& value) {
    return tag("activation-config-property",
               tag("activation-config-property-name", name) + tag("activation-config-property-value", value));
  };
  const auto bean = [](const std::string& name, const std::string& body) {
    return tag("weblogic-enterprise-bean", tag("ejb-name", name) + body);
  };
  write("shop/META-INF/ejb-jar.xml",
        tag("ejb-jar", tag("enterprise-beans",
                           tag("session", "<ejb-name>Basket</ejb-name><session-type>Stateful</session-type>") +
                               tag("message-driven",
                                   "<ejb-name>Mailer</ejb-name>" +
                                       tag("activation-config", property("destination", "jms/mail") +
                                                                    property("destinationType", "jakarta.jms.Topic") +
                                                                    property("subscriptionDurability", "Durable"))))));
  write("shop/WEB-INF/weblogic-ejb-jar.xml",
        tag("weblogic-ejb-jar",
            bean("Basket", tag("stateful-session-descriptor",
                               tag("stateful-session-cache", "<max-beans-in-cache>3</max-beans-in-cache>"))) +
                bean("Mailer", tag("message-driven-descriptor",
                                   tag("pool", "<max-beans-in-free-pool>2</max-beans-in-free-pool>"))) +
                bean("Unknown", "<dispatch-policy>W</dispatch-policy>")));
  const auto beans = application().modules.at(0).beans;
  EXPECT_EQ(diagnostics.to_string(), "");
  EXPECT_EQ(beans.at(0).cache.max_beans_in_cache, 3);
  EXPECT_EQ(present(beans.at(1).messages.destination).value, "jms/mail");
  EXPECT_EQ(beans.at(1).messages.destination_kind, DestinationKind::topic);
  EXPECT_TRUE(beans.at(1).messages.durable);
  EXPECT_EQ(beans.at(1).max_beans_in_free_pool, 2);
  EXPECT_FALSE(beans.at(2).kind);
  EXPECT_EQ(beans.at(2).class_name, "Unknown");
}

TEST_F(Applications, MethodPermissionsRefuseTheDeploy) {
  write("shop/META-INF/ejb-jar.xml",
        tag("ejb-jar", tag("assembly-descriptor", tag("method-permission", "<unchecked/>") +
                                                      tag("method-permission", "<role-name>r</role-name>"))));
  application();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("error: <method-permission> cannot be enforced")));
}

}  // namespace
}  // namespace reeve::descriptors
