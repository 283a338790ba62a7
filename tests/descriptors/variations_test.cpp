// One descriptor of each kind, saved and typed in the ways that people do, must explain as the clean files do.
#include <functional>
#include <regex>

#include <boost/json/serialize.hpp>

#include "descriptors/explain.hpp"
#include "descriptors/xml/encoding.hpp"
#include "tests/descriptors/fixture.hpp"

namespace reeve::descriptors {
namespace {

std::map<std::string, std::string> one_file_of_each_kind() {
  return {{"domain/config/config.xml", R"(<domain>
  <self-tuning><max-threads-constraint><name>Db</name><connection-pool-name>jdbc/café</connection-pool-name>
  </max-threads-constraint></self-tuning>
  <jdbc-system-resource><name>Orders</name><descriptor-file-name>jdbc/o.xml</descriptor-file-name></jdbc-system-resource>
  <jms-system-resource><name>Jms</name><descriptor-file-name>jms/m.xml</descriptor-file-name></jms-system-resource>
  <subsystem xmlns="urn:jboss:domain:threads:1.0">
    <queueless-thread-pool name="Bäcker" blocking="true"><max-threads count="3"/></queueless-thread-pool>
  </subsystem></domain>)"},
          {"domain/config/jdbc/o.xml", R"(<jdbc-data-source>
  <jdbc-driver-params><url>jdbc:sqlite:o.db</url></jdbc-driver-params>
  <jdbc-connection-pool-params><max-capacity>6</max-capacity></jdbc-connection-pool-params>
  <jdbc-data-source-params><jndi-name>jdbc/café</jndi-name></jdbc-data-source-params></jdbc-data-source>)"},
          {"domain/config/jms/m.xml", R"(<weblogic-jms>
  <queue name="Post"><jndi-name>jms/é</jndi-name></queue></weblogic-jms>)"},
          {"shop/META-INF/application.xml", R"(<application>
  <module><web><web-uri>store.war</web-uri></web></module>
  <module><ejb>billing.jar</ejb></module></application>)"},
          {"shop/META-INF/weblogic-application.xml", R"(<weblogic-application>
  <fair-share-request><name>€</name><fair-share>80</fair-share></fair-share-request></weblogic-application>)"},
          {"shop/store/WEB-INF/web.xml", R"(<web-app>
  <servlet><servlet-name>Résumé</servlet-name><init-param>
    <param-name>wl-dispatch-policy</param-name><param-value>Crème</param-value></init-param></servlet></web-app>)"},
          {"shop/store/WEB-INF/weblogic.xml", R"(<weblogic-web-app>
  <work-manager><name>Crème</name><request-class-name>€</request-class-name>
    <max-threads-constraint-name>Db</max-threads-constraint-name>
    <capacity><name>C</name><count>7</count></capacity>
    <ignore-stuck-threads>true</ignore-stuck-threads></work-manager></weblogic-web-app>)"},
          {"shop/billing/META-INF/ejb-jar.xml", R"(<ejb-jar><enterprise-beans>
  <message-driven><ejb-name>Maß</ejb-name><mapped-name>jms/é</mapped-name></message-driven>
  </enterprise-beans></ejb-jar>)"},
          {"shop/billing/META-INF/weblogic-ejb-jar.xml", R"(<weblogic-ejb-jar><weblogic-enterprise-bean>
  <ejb-name>Maß</ejb-name><dispatch-policy>Bäcker</dispatch-policy></weblogic-enterprise-bean></weblogic-ejb-jar>)"},
          {"plan.xml", R"(<deployment-plan>
  <variable-definition><variable><name>größe</name><value>9</value></variable></variable-definition>
  <module-override><module-name>store.war</module-name><module-descriptor><root-element>weblogic-web-app</root-element>
    <variable-assignment><name>größe</name><xpath>/weblogic-web-app/work-manager/[name="Crème"]/capacity/count</xpath>
  </variable-assignment></module-descriptor></module-override></deployment-plan>)"}};
}

using Variation = std::function<std::string(const std::string&)>;

Variation saved_as(const xml::Encoding& encoding) {
  return [encoding](const std::string& text) {
    return present(xml::encode("<?xml version = '1.0' encoding = '" + encoding.name + "'?>" + text, encoding));
  };
}

Variation typed_with(const std::string& pattern, const std::string& replacement) {
  return [=](const std::string& text) { return std::regex_replace(text, std::regex{pattern}, replacement); };
}

class Variations : public DescriptorTest {
 public:
  boost::json::value explained(const Variation& vary) {
    for (const auto& [file, text] : one_file_of_each_kind()) write(file, vary(text));
    application_options.plan = folder / "plan.xml";
    const Domain read = domain();
    const std::vector resolved{Resolution{application(), &read, diagnostics}};
    EXPECT_THAT(problems(), IsEmpty());
    return explain_json(&read, resolved, diagnostics);
  }
};

TEST_F(Variations, EachGivesTheCleanReportWithItsLines) {
  const boost::json::value clean = explained(std::identity{});
  for (const auto& [pointer, expected] :
       std::map<std::string, std::string>{{"/work_managers/0/request_class/value", "80"},
                                          {"/work_managers/0/max_threads/count", "6"},
                                          {"/work_managers/0/capacity/count", "9"},
                                          {"/work_managers/0/capacity/from_plan", "true"},
                                          {"/work_managers/0/ignore_stuck_threads", "true"},
                                          {"/components/0/work_manager", R"("Crème")"},
                                          {"/components/0/line", "3"},
                                          {"/components/1/work_manager", R"("Bäcker")"},
                                          {"/thread_pools/0/blocking", "true"},
                                          {"/destinations/0/line", "2"}}) {
    EXPECT_EQ(boost::json::serialize(clean.at_pointer(pointer)), expected) << pointer;
  }
  const std::string value = ">([^<>\n]+)</";
  const std::map<std::string, Variation> variations{{"byte order mark", saved_as({"UTF-8", true})},
                                                    {"UTF-16", saved_as({"UTF-16LE", true})},
                                                    {"windows-1252", saved_as({"windows-1252", false})},
                                                    {"CRLF", typed_with("\n", "\r\n")},
                                                    {"padding", typed_with(value, "> \t$1 </")},
                                                    {"CDATA", typed_with(value, "><![CDATA[$1]]></")},
                                                    {"comments", typed_with(value, "><!-- <a/> -->$1</")},
                                                    {"prefixes", typed_with("<(/?)(name|count)>", "<$1wls:$2>")},
                                                    {"capitals", typed_with("true", "True")}};
  for (const auto& [name, vary] : variations) {
    EXPECT_EQ(boost::json::serialize(explained(vary)), boost::json::serialize(clean)) << name;
  }
}

}  // namespace
}  // namespace reeve::descriptors
