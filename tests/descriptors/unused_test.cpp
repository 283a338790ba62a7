// No setting is dropped without a word.
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

using UnusedSettings = DescriptorTest;

TEST_F(UnusedSettings, JspPagesEachGetANote) {
  web_xml("<distributable/>" + tag("servlet", "<servlet-name>S</servlet-name><jsp-file>s.jsp</jsp-file>"));
  write("shop/index.jsp", "");
  application();
  EXPECT_THAT(diagnostics.to_string(),
              AllOf(HasSubstr("<jsp-file> is unused"), HasSubstr("JSP pages are neither run nor served"),
                    HasSubstr("1 unused setting: distributable\n")));
  EXPECT_EQ(diagnostics.count(Severity::note), 3U);
  EXPECT_THAT(problems(), IsEmpty());
}

TEST_F(UnusedSettings, ThoseOfADomainAreNamed) {
  const auto threads = [](const std::string& body) {
    return "<subsystem xmlns='urn:jboss:domain:threads:2.0'>" + body + "</subsystem>";
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {named("cluster", "c"), "note: <cluster> is unused"},
      {named("server", "a", "<ssl><enabled>true</enabled></ssl>"), "warning: <ssl> is unused"},
      {named("server", "a", "<ssl><listen-port>7002</listen-port></ssl>"), "1 unused setting: ssl"},
      {named("server", "a", "<network-access-point/>"), "a server listens only at"},
      {named("server", "a", "<listen-port-enabled>false</listen-port-enabled>"), "error: <listen-port-enabled>"},
      {named("server", "a", tag("overload-protection", tag("panic-action", "no-action"))), "setting: panic-action"},
      {named("server", "a", "<listen-port xsi:nil='true'>80</listen-port>"), "warning: <listen-port> is nil"},
      {tag("security-configuration", tag("connection-filter-rule", "* * * deny")), "error: <connection-filter-rule>"},
      {tag("self-tuning", named("work-manager", "W", tag("deployment-order", "1"))), "setting: deployment-order"},
      {named("server", "a", tag("max-post-size", "1m")), "warning: <max-post-size> has no effect"},
      {tag("event-pool", ""), "it belongs directly in <server>"},
      {named("work-manager", "W"), "it belongs in <self-tuning>"},
      {threads("<thread-factory name='F'><properties/></thread-factory>"), "setting: properties"},
      {threads("<scheduled-thread-pool name='P' max-threads='1'><keepalive-time time='1' unit='days'/>"
               "</scheduled-thread-pool>"),
       "setting: keepalive-time"},
      {"<subsystem xmlns='urn:jboss:domain:logging:1.1'><console-handler name='C' autoflush='false'/></subsystem>",
       "setting: autoflush"}};
  for (const auto& [body, message] : cases) {
    config_xml(body);
    diagnostics = {};
    domain();
    EXPECT_THAT(diagnostics.to_string(), HasSubstr(message));
    EXPECT_EQ(diagnostics.sorted().size(), 1U) << body;
  }
}

TEST_F(UnusedSettings, ActivationPropertiesThatOnlyTheBeanSeesAreListed) {
  const std::string property = tag("activation-config-property", tag("activation-config-property-name", "maxSession") +
                                                                     tag("activation-config-property-value", "4"));
  write("shop/META-INF/ejb-jar.xml",
        tag("ejb-jar",
            tag("enterprise-beans", tag("message-driven", tag("ejb-name", "M") + tag("activation-config", property)))));
  EXPECT_EQ(application().modules.at(0).beans.at(0).messages.activation_config.at("maxSession"), "4");
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("only passed to the bean or its adapter: maxSession"));
}

TEST_F(UnusedSettings, AnElementThatNoReaderKnowsIsAWarningOnceForEachPlace) {
  web_xml("<invention/><invention/>" + tag("session-config", "<invention/>"));
  weblogic_xml("<container-descriptor colour='red'/>");
  application();
  config_xml(named("server", "a", "<invention/>"));
  domain();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning: the element <invention> in <web-app> is not supported"),
                                      HasSubstr("warning: the element <invention> in <session-config>"),
                                      HasSubstr("warning: the attribute colour in <container-descriptor>"),
                                      HasSubstr("warning: the element <invention> in <server>")));
}

TEST_F(UnusedSettings, OneThatAsksForWhatReeveDoesAnywayIsOnlyANote) {
  variables["LISTINGS"] = "No";
  weblogic_xml(tag("container-descriptor", tag("index-directory-enabled", "${LISTINGS}")) +
               tag("session-descriptor", tag("persistent-store-type", "MEMORY")));
  application();
  EXPECT_THAT(diagnostics.to_string(), HasSubstr("note: 2 unused settings: index-directory-enabled, persistent"));
  EXPECT_THAT(problems(), IsEmpty());
  variables.clear();
  application();
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("warning: <index-directory-enabled> is not supported")));
}

TEST_F(UnusedSettings, OneThatWouldChangeBehaviourIsAWarningThatSaysWhatDiffers) {
  struct Case {
    std::string file;
    std::string content;
    std::string consequence;
  };
  const auto session_bean = [](const std::string& body) {
    return tag("ejb-jar", tag("enterprise-beans", tag("session", tag("ejb-name", "B") + body)));
  };
  const std::vector<Case> cases{
      {"WEB-INF/web.xml", tag("web-app", "<listener><listener-class>L</listener-class></listener><listener/>"),
       "on_start"},
      {"WEB-INF/web.xml", tag("web-app", tag("session-config", tag("tracking-mode", "URL"))), "never in a URL"},
      {"WEB-INF/web.xml", tag("web-app", tag("error-page", tag("exception-type", "E") + tag("location", "/e"))),
       "std::exception"},
      {"WEB-INF/weblogic.xml", tag("weblogic-web-app", tag("auth-filter", "F")), "restricts nobody"},
      {"WEB-INF/weblogic.xml", tag("weblogic-web-app", "<virtual-directory-mapping/>"), "own files"},
      {"WEB-INF/ejb-jar.xml", session_bean(tag("transaction-type", "Container")), "starts no transaction"},
      {"WEB-INF/ejb-jar.xml", session_bean(tag("security-identity", "<run-as/>")), "runs as its caller"},
      {"WEB-INF/ejb-jar.xml", session_bean("<persistence-context-ref/>"), "finds nothing"},
      {"WEB-INF/weblogic-ejb-jar.xml", tag("weblogic-ejb-jar", "<transaction-isolation/>"), "default isolation"},
      {"META-INF/weblogic-application.xml", tag("weblogic-application", "<session-descriptor/>"), "each module's"}};
  web_xml("");
  for (const Case& each : cases) {
    const std::filesystem::path file = write("shop/" + each.file, each.content);
    application();
    EXPECT_THAT(problems(), ElementsAre(AllOf(HasSubstr("warning: "), HasSubstr(each.consequence))));
    std::filesystem::remove(file);
  }
}

}  // namespace
}  // namespace reeve::descriptors
