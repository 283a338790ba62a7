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

}  // namespace
}  // namespace reeve::descriptors
